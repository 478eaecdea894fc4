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

    public static void main(String[] arguments) {
        System.out.println(outer());
    }
}
