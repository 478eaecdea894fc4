(* Keeps the collector busy, and formats numbers, which C does. *)
let[@inline never] rec build n acc = if n = 0 then acc else build (n - 1) (string_of_int n :: acc)
let[@inline never] outer () = for _ = 1 to 8 do ignore (Sys.opaque_identity (build 200000 [])) done
let () = outer (); print_newline ()
