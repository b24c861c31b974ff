package dev.gemmguard.contract.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** One call's arguments. Its text form, such as {@code 3x3x1,NT,alpha=2,beta=0,padding=1,offset=0,integers}, replays it. */
public record Scenario(
        int m,
        int n,
        int k,
        boolean transA,
        boolean transB,
        double alpha,
        double beta,
        int padding,
        int offset,
        Data data) {
    private static final Pattern FORM = Pattern.compile(
            "(\\d{1,4})x(\\d{1,4})x(\\d{1,4}),([NT])([NT]),alpha=(-?\\d|0\\.5),beta=(-?\\d|0\\.5),padding=(\\d{1,2}),offset=(\\d{1,2}),([a-z-]+)");

    /** What the arrays hold. The last three hold normal values, and compare calls with each other. */
    enum Data {
        INTEGERS,
        NAN_IN_C,
        NAN_IN_INPUTS,
        ONE_NAN,
        ONE_INFINITY,
        REPEATED,
        CONCURRENT,
        REBATCHED;

        boolean comparesBits() {
            return compareTo(REPEATED) >= 0;
        }
    }

    static Scenario plain(int m, int n, int k) {
        return new Scenario(m, n, k, false, false, 1, 0, 0, 0, Data.INTEGERS);
    }

    public static Scenario parse(String text) {
        Matcher parts = FORM.matcher(text.strip());
        if (!parts.matches()) {
            throw new GemmGuardException("the case " + Text.quote(text) + " is not of the form " + plain(3, 3, 1));
        }
        IntUnaryOperator number = group -> Integer.parseInt(parts.group(group));
        return new Scenario(
                number.applyAsInt(1),
                number.applyAsInt(2),
                number.applyAsInt(3),
                parts.group(4).equals("T"),
                parts.group(5).equals("T"),
                Double.parseDouble(parts.group(6)),
                Double.parseDouble(parts.group(7)),
                number.applyAsInt(8),
                number.applyAsInt(9),
                Names.find("data", parts.group(10), List.of(Data.values()), Names::of));
    }

    Scenario withSizes(int newM, int newN, int newK) {
        return new Scenario(newM, newN, newK, transA, transB, alpha, beta, padding, offset, data);
    }

    Scenario withTransposes(boolean ofA, boolean ofB) {
        return new Scenario(m, n, k, ofA, ofB, alpha, beta, padding, offset, data);
    }

    Scenario withScalars(double newAlpha, double newBeta) {
        return new Scenario(m, n, k, transA, transB, newAlpha, newBeta, padding, offset, data);
    }

    Scenario withPlacement(int newPadding, int newOffset) {
        return new Scenario(m, n, k, transA, transB, alpha, beta, newPadding, newOffset, data);
    }

    Scenario withData(Data newData) {
        return new Scenario(m, n, k, transA, transB, alpha, beta, padding, offset, newData);
    }

    long volume() {
        return (long) m * n * k;
    }

    /** Cases to try in this one's place: with one option less, then every tiny shape by volume, then one size reduced. */
    List<Scenario> simpler() {
        List<Scenario> simpler = new ArrayList<>(List.of(
                withTransposes(false, transB),
                withTransposes(transA, false),
                withPlacement(0, offset),
                withPlacement(padding, 0),
                withScalars(data == Data.NAN_IN_INPUTS ? 0 : 1, beta),
                withScalars(alpha, 0)));
        if (volume() > 0) {
            IntStream.range(0, 512)
                    .mapToObj(code -> withSizes(1 + code / 64, 1 + code / 8 % 8, 1 + code % 8))
                    .filter(tiny -> tiny.volume() < volume())
                    .sorted(Comparator.comparingLong(Scenario::volume))
                    .forEach(simpler::add);
        }
        for (IntUnaryOperator less : List.<IntUnaryOperator>of(
                size -> Math.min(size, 1),
                size -> (size + 1) / 2,
                size -> size > 1 ? Integer.highestOneBit(size - 1) + 1 : size,
                size -> size > 1 ? size - 1 : size)) {
            simpler.addAll(List.of(
                    withSizes(less.applyAsInt(m), n, k),
                    withSizes(m, less.applyAsInt(n), k),
                    withSizes(m, n, less.applyAsInt(k))));
        }
        return simpler.stream().filter(other -> !other.equals(this)).distinct().toList();
    }

    @Override
    public String toString() {
        return m + "x" + n + "x" + k + "," + (transA ? "T" : "N") + (transB ? "T" : "N") + ",alpha="
                + Text.digits(alpha, 6) + ",beta=" + Text.digits(beta, 6) + ",padding=" + padding + ",offset=" + offset
                + "," + Names.of(data);
    }
}
