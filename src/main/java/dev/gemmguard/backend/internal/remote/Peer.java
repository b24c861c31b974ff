package dev.gemmguard.backend.internal.remote;

import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.array.Wire;
import java.util.List;
import java.util.Map;

/** The other end of the protocol. */
public interface Peer {
    int VERSION = 1;

    /** Sends one request, and waits for its reply. */
    Wire exchange(Map<String, ?> request, List<Shaped> tensors);

    /** The kernel threw, and the peer lives on. */
    static Subjects.Misbehaved refused(String traceback) {
        return new Subjects.Misbehaved("the kernel failed in its own process:\n" + traceback, null);
    }

    default Wire ask(Map<String, ?> request, List<Shaped> tensors) {
        Wire reply = exchange(request, tensors);
        if (reply.header().has("error")) {
            throw refused(reply.header().path("error").asText().strip());
        }
        return reply;
    }
}
