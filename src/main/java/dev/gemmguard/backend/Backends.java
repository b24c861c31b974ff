package dev.gemmguard.backend;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.internal.remote.Children;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Traced;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.precision.PrecisionMode;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The built-in back ends, followed by those found through {@link ServiceLoader}. */
public final class Backends {
    private static final List<Backend> BUILT_IN = Stream.concat(
                    Stream.of(
                            new EjmlBackend(),
                            new OpenBlasBackend(),
                            new CublasBackend(false),
                            new CublasBackend(true),
                            new ChildBackend("torch", Children::torch),
                            new ChildBackend("program", Children::program)),
                    Stream.of(Card.values()).map(EmulatedBackend::new))
            .map(Backend.class::cast)
            .toList();

    private Backends() {}

    /** The back ends that a suite runs unasked, whether or not they can run here. Others run only when {@link #named}. */
    public static List<Backend> all() {
        return every().stream()
                .filter(backend -> !(backend instanceof ChildBackend))
                .filter(backend ->
                        !(backend instanceof EmulatedBackend emulated) || Card.STANDARD.contains(emulated.card()))
                .toList();
    }

    private static List<Backend> every() {
        List<Backend> all = new ArrayList<>(BUILT_IN);
        try {
            for (Backend backend : ServiceLoader.load(Backend.class)) {
                if (all.stream().anyMatch(other -> other.name().equalsIgnoreCase(backend.name()))) {
                    throw new GemmGuardException("two back ends are named " + Text.quote(backend.name()) + "; rename "
                            + backend.getClass().getName());
                }
                all.add(backend);
            }
        } catch (ServiceConfigurationError | LinkageError e) {
            throw new GemmGuardException("a back end could not be loaded: " + e.getMessage(), e);
        }
        return List.copyOf(all);
    }

    /** The back end with this name, whether or not it can run here. */
    public static Backend named(String name) {
        return Names.find("back end", name, every(), Backend::name);
    }

    /**
     * The kernel of a back end in a mode.
     *
     * @throws GemmGuardException if the back end cannot run here, or lacks the mode
     */
    public static Gemm gemm(String name, Mode mode) {
        return gemm(named(name), mode.declared());
    }

    /** The kernel of the given back end, which keeps that back end's origin wherever it is used. */
    public static Gemm gemm(Backend backend, DeclaredMode mode) {
        require(
                backend,
                backend.declaredModes().contains(mode)
                                || (backend instanceof EmulatedBackend emulated
                                        && emulated.card().supports(Handles.open(mode)))
                        ? null
                        : mode.preset());
        Gemm gemm = backend.gemm(mode);
        return backend instanceof EmulatedBackend
                ? gemm
                : Traced.of(gemm, new Provenance(backend.origin(), backend.details()));
    }

    static void require(Backend backend, @Nullable PrecisionMode mode) {
        backend.unavailable().ifPresent(reason -> {
            throw new GemmGuardException(backend.name() + " cannot run here: " + reason);
        });
        if (mode != null && !backend.modes().contains(mode)) {
            throw new GemmGuardException(
                    backend.whyNot(mode).orElse(backend.name() + " has no " + mode + " mode") + "; its modes are "
                            + backend.modes().stream()
                                    .sorted()
                                    .map(PrecisionMode::toString)
                                    .collect(Collectors.joining(", ")));
        }
    }
}
