package dev.gemmguard.backend;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.internal.Availability;
import dev.gemmguard.backend.internal.EjmlBackend;
import dev.gemmguard.backend.internal.EmulatedBackend;
import dev.gemmguard.backend.internal.OpenBlasBackend;
import dev.gemmguard.backend.internal.cuda.CublasBackend;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.precision.PrecisionMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.stream.Stream;

/** The built-in back ends, followed by those found through {@link ServiceLoader}. */
public final class Backends {
    private static final List<Backend> BUILT_IN = Stream.concat(
                    Stream.of(
                            new EjmlBackend(),
                            new OpenBlasBackend(),
                            new CublasBackend(false),
                            new CublasBackend(true)),
                    Arrays.stream(Card.values()).map(EmulatedBackend::new))
            .map(Backend.class::cast)
            .toList();

    private Backends() {}

    /** Every back end, whether or not it can run here. */
    public static List<Backend> all() {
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
        return Names.find("back end", name, all(), Backend::name);
    }

    /**
     * The kernel of a back end in a mode.
     *
     * @throws GemmGuardException if the back end cannot run here, or lacks the mode
     */
    public static Gemm gemm(String name, PrecisionMode mode) {
        Backend backend = named(name);
        Availability.require(backend, mode);
        return backend.gemm(mode);
    }
}
