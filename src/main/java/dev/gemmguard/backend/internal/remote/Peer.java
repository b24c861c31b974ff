package dev.gemmguard.backend.internal.remote;

import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.Wire;
import java.util.List;
import java.util.Map;

/** The other end of the protocol. */
public interface Peer {
    int VERSION = 1;

    /** Sends one request, and waits for its reply. */
    Wire exchange(Map<String, ?> request, List<Shaped> tensors);

    /** The kernel threw, and the peer lives on. */
    final class Refused extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Refused(String traceback) {
            super(traceback);
        }

        @Override
        public String toString() {
            return "this in its own process:\n" + getMessage();
        }

        /** Java's frames say nothing about the other process. */
        @Override
        public StackTraceElement[] getStackTrace() {
            return new StackTraceElement[0];
        }
    }

    default Wire ask(Map<String, ?> request, List<Shaped> tensors) {
        Wire reply = exchange(request, tensors);
        if (reply.header().has("error")) {
            throw new Refused(reply.header().path("error").asText().strip());
        }
        return reply;
    }
}
