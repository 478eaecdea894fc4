import java.nio.file.Files;
import java.nio.file.Path;
import javax.tools.ToolProvider;

/** Has javac compile a file of lambdas and generics, for so many seconds. */
public class Compile {
    public static void main(String[] arguments) throws Exception {
        StringBuilder source = new StringBuilder("import java.util.*; class Made {");
        for (int i = 0; i < 200; i++)
            source.append("int m" + i + "(List<String> l) { return l.stream().map(s -> s + " + i + ")")
                    .append(".filter(s -> !s.isEmpty()).mapToInt(String::length).sum(); }\n");
        Files.writeString(Path.of("Made.java"), source + "}");
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1_000_000_000L;
        while (System.nanoTime() < end) ToolProvider.getSystemJavaCompiler().run(null, null, null, "Made.java");
    }
}
