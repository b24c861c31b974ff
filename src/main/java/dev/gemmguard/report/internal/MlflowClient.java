package dev.gemmguard.report.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;

/** The few calls of MLflow's REST interface that a report needs. They take no library, and so burden no user's build. */
final class MlflowClient {
    private static final int TIMEOUT_MILLISECONDS = 30_000;

    private final URI server;
    private final Optional<String> authorisation;

    /** Credentials come from MLflow's own variables. */
    MlflowClient(String uri, Map<String, String> environment) {
        if (!uri.matches("(?i)https?://[\\w.\\[\\]:-]+(/[\\w./~-]*)?")) {
            throw new GemmGuardException(
                    "--mlflow takes a tracking server's address, such as http://localhost:5000. Put any credentials in MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD");
        }
        try {
            server = new URI(uri.replaceFirst("/*$", "/"));
        } catch (java.net.URISyntaxException e) {
            throw new GemmGuardException("--mlflow: " + e.getMessage(), e);
        }
        authorisation = Optional.ofNullable(environment.get("MLFLOW_TRACKING_USERNAME"))
                .map(user -> "Basic "
                        + Base64.getEncoder()
                                .encodeToString((user + ":" + environment.getOrDefault("MLFLOW_TRACKING_PASSWORD", ""))
                                        .getBytes(UTF_8)))
                .or(() -> Optional.ofNullable(environment.get("MLFLOW_TRACKING_TOKEN"))
                        .map(token -> "Bearer " + token));
    }

    /** The experiment's number; it is made if it is not there. */
    String experiment(String name) {
        JsonNode found = send(
                "GET",
                "api/2.0/mlflow/experiments/get-by-name?experiment_name=" + URLEncoder.encode(name, UTF_8),
                new byte[0],
                true);
        return (found.has("experiment") ? found.path("experiment") : post("experiments/create", Map.of("name", name)))
                .path("experiment_id")
                .asText();
    }

    JsonNode post(String call, Map<String, Object> body) {
        return send("POST", "api/2.0/mlflow/" + call, Json.write(body).getBytes(UTF_8), false);
    }

    /** Returns false if the server keeps artifacts in a store that only its clients can reach. */
    boolean upload(String artifactUri, String name, String text) {
        boolean served = artifactUri.matches("mlflow-artifacts:(//[^/]*)?/[\\w/-]+");
        if (served) {
            send(
                    "PUT",
                    "api/2.0/mlflow-artifacts/artifacts"
                            + URI.create(artifactUri).getPath() + "/" + name,
                    text.getBytes(UTF_8),
                    false);
        }
        return served;
    }

    private JsonNode send(String method, String path, byte[] body, boolean mayBeAbsent) {
        try {
            HttpURLConnection connection =
                    (HttpURLConnection) server.resolve(path).toURL().openConnection();
            connection.setRequestMethod(method);
            connection.setConnectTimeout(TIMEOUT_MILLISECONDS);
            connection.setReadTimeout(TIMEOUT_MILLISECONDS);
            connection.setInstanceFollowRedirects(false);
            connection.setRequestProperty(
                    "Content-Type", method.equals("PUT") ? "application/octet-stream" : "application/json");
            authorisation.ifPresent(value -> connection.setRequestProperty("Authorization", value));
            if (body.length > 0) {
                connection.setDoOutput(true);
                try (OutputStream out = connection.getOutputStream()) {
                    out.write(body);
                }
            }
            int status = connection.getResponseCode();
            try (InputStream in = status < 400 ? connection.getInputStream() : connection.getErrorStream()) {
                String reply = in == null ? "" : new String(in.readNBytes(1 << 20), UTF_8);
                if (status / 100 != 2 && !(mayBeAbsent && reply.contains("RESOURCE_DOES_NOT_EXIST"))) {
                    throw failure("it answered " + status + " to " + path.replaceFirst("\\?.*", "") + ": "
                            + Text.quote(reply.replaceFirst("(?s).*\"message\": *", "")));
                }
                return Json.parse(reply, "the answer of " + server);
            }
        } catch (IOException | IllegalArgumentException e) {
            throw failure("it could not be reached (" + e + ")");
        }
    }

    private GemmGuardException failure(String cause) {
        return new GemmGuardException("MLflow at " + server + ": " + cause
                + ". The saved run and the reports are intact; run the command again once that is mended");
    }
}
