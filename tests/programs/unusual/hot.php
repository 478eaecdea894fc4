<?php
// Spends its time in code that the JIT compiles.
function leaf($n) {
    for ($x = 1, $i = 0; $i < $n; $i++) $x = ($x * 31 + $i) % 1000003;
    return $x;
}

for ($k = 0; $k < 20000; $k++) md5(leaf(2000));
