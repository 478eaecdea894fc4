import java.util.function.LongSupplier;

/** Java whose true stacks are known: fetch calls only decode, and store only encode. */
public class Scenes {
    static volatile Object garbage;

    static long decode(int count) {
        long sum = 1;
        for (long i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003; // hot
        return sum;
    }

    static long encode(int count) {
        long sum = 1;
        for (long i = 0; i < count; i++) sum = (sum * 37 + i) % 1000033;
        return sum;
    }

    static long fetch() {
        garbage = new byte[1 << 12];
        return decode(500) + 1;
    }

    static long store() {
        return encode(500) + 1;
    }

    static long serve(LongSupplier work) {
        long sum = 0;
        for (int i = 0; i < 100; i++) sum += fetch() + work.getAsLong();
        return sum;
    }

    static void nap() {
        try {
            Thread.sleep(60_000);
        } catch (InterruptedException stopped) {
            return;
        }
    }

    /** The intrinsic that compares them pushes a word, in the midst of the compiled method. */
    static int order(String first, String second) {
        return first.compareTo(second);
    }

    static void compare() {
        String first = "a".repeat(4000) + "b", second = "a".repeat(4000) + "c";
        for (long turn = 0; ; turn++) {
            garbage = order(first, second);
            if (turn == 100_000) System.out.println("ready");
        }
    }

    public static void main(String[] arguments) {
        if (arguments.length > 0) compare();
        Thread napper = new Thread(Scenes::nap, "napper");
        napper.setDaemon(true);
        napper.start();
        LongSupplier work = Scenes::store;
        System.out.println("ready");
        while (true) garbage = serve(work);
    }
}
