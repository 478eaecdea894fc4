import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Generated code between native frames. */
public class Stacks {
    static int inner(int count) {
        int value = 1;
        for (int i = 0; i < count; i++) value = value * value + i;
        return value;
    }

    static int outer() {
        int sum = 0;
        for (int i = 0; i < 4000; i++) sum += inner(100000);
        return sum;
    }

    public static void main(String[] arguments) throws IOException {
        System.out.println(outer());
        // The recorder reads generated code from memory, so this waits for it.
        Files.writeString(Path.of("/proc/self/comm"), "meeting1");
        System.in.read();
    }
}
