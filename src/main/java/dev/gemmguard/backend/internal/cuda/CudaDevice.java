package dev.gemmguard.backend.internal.cuda;

import static dev.gemmguard.backend.internal.cuda.CudaStatus.cublas;
import static dev.gemmguard.backend.internal.cuda.CudaStatus.driver;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.kernel.Provenance;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdevice_attribute;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;
import jcuda.jcublas.JCublas2;
import jcuda.jcublas.cublasHandle;

/** One card. Its primary context is retained for the life of the JVM, and shared with the runtime beneath cuBLAS. */
public final class CudaDevice {
    private static final Map<Integer, CudaDevice> OPENED = new ConcurrentHashMap<>();
    private static final int STUB_LIBRARY = 34;

    /** No real driver has this attribute. A test double of the driver owns up by answering it. */
    private static final int TEST_DOUBLE_ATTRIBUTE = 0x47470001;

    final CudaContext primary = new CudaContext(new CUcontext());

    private final int capability;
    private final int version;
    private final Provenance provenance;

    public static CudaDevice chosen() {
        try {
            return OPENED.computeIfAbsent(CudaSetup.device(), CudaDevice::new);
        } catch (jcuda.CudaException e) {
            // The user has turned JCuda's exceptions on.
            throw new GemmGuardException("the driver failed with " + e.getMessage(), e);
        }
    }

    /** The device of the calling thread's context. */
    static CudaDevice current() {
        CUdevice own = new CUdevice();
        if (JCudaDriver.cuCtxGetDevice(own) != CUresult.CUDA_SUCCESS) {
            throw new GemmGuardException(
                    "no CUDA context is current on this thread; make the handle's context current first");
        }
        int index = 0;
        while (!device(index).equals(own)) {
            index++;
        }
        return OPENED.computeIfAbsent(index, CudaDevice::new);
    }

    private static CUdevice device(int index) {
        CUdevice device = new CUdevice();
        driver("cuDeviceGet", JCudaDriver.cuDeviceGet(device, index));
        return device;
    }

    private CudaDevice(int index) {
        int status = CudaStatus.ofDriver(() -> JCudaDriver.cuInit(0));
        if (status == STUB_LIBRARY) {
            throw new GemmGuardException(
                    "no NVIDIA driver: only the toolkit's stub was found; install the driver, and take the stubs folder off the library path");
        }
        if (status == CUresult.CUDA_ERROR_NO_DEVICE) {
            throw new GemmGuardException("the driver sees no card; check nvidia-smi and CUDA_VISIBLE_DEVICES");
        }
        driver("cuInit", status);
        int count = query(value -> driver("cuDeviceGetCount", JCudaDriver.cuDeviceGetCount(value)));
        if (index >= count) {
            throw new GemmGuardException("there is no device " + index + ": the driver sees "
                    + Text.count(count, "card") + ", numbered from 0");
        }
        CUdevice device = device(index);
        byte[] text = new byte[256];
        driver("cuDeviceGetName", JCudaDriver.cuDeviceGetName(text, text.length, device));
        String name = new String(text, UTF_8).replaceFirst("(?s)\0.*", "");
        capability = 10 * attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
                + attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        int cuda = query(value -> driver("cuDriverGetVersion", JCudaDriver.cuDriverGetVersion(value)));
        driver("cuDevicePrimaryCtxRetain", JCudaDriver.cuDevicePrimaryCtxRetain(primary.context(), device));
        String driver = "driver for CUDA " + cuda / 1000 + "." + cuda % 1000 / 10;
        try {
            version = primary.call(CudaDevice::cublasVersion);
        } catch (GemmGuardException | jcuda.CudaException e) {
            JCudaDriver.cuDevicePrimaryCtxRelease(device);
            throw new GemmGuardException(
                    (e instanceof GemmGuardException ? "" : "cublasCreate failed with ") + e.getMessage() + " on "
                            + name + ", with a " + driver + " and cuBLAS " + libraryVersion()
                            + ". Update the driver if it is older than the library, free the card's memory if other processes hold it, or try the back end torch",
                    e);
        }
        String details = name + " (device " + index + ", compute capability " + Text.fixed(capability / 10.0, 1)
                + "), " + driver + ", cuBLAS " + version / 10000 + "."
                + version / 100 % 100 + "." + version % 100;
        provenance = new Provenance(isTestDouble(device) ? Origin.STAND_IN : Origin.HARDWARE, details);
    }

    private static boolean isTestDouble(CUdevice device) {
        try {
            return JCudaDriver.cuDeviceGetAttribute(new int[1], TEST_DOUBLE_ATTRIBUTE, device) == CUresult.CUDA_SUCCESS;
        } catch (jcuda.CudaException e) {
            // The user has turned JCuda's exceptions on.
            return false;
        }
    }

    /** Needs no handle. */
    private static String libraryVersion() {
        try {
            return IntStream.range(0, 3)
                    .mapToObj(part -> String.valueOf(
                            query(value -> cublas("cublasGetProperty", JCublas2.cublasGetProperty(part, value)))))
                    .collect(Collectors.joining("."));
        } catch (GemmGuardException | jcuda.CudaException e) {
            return "12, of a version that it would not give";
        }
    }

    /** As in 120901 for 12.9.1. */
    public int libraryRelease() {
        return version;
    }

    private static int cublasVersion() {
        try (Cleanup cleanup = new Cleanup()) {
            cublasHandle handle = newHandle(cleanup);
            return query(value -> cublas("cublasGetVersion", JCublas2.cublasGetVersion(handle, value)));
        }
    }

    static cublasHandle newHandle(Cleanup cleanup) {
        cublasHandle handle = new cublasHandle();
        // A failed create leaves garbage in the handle, which must never be destroyed.
        cublas("cublasCreate", JCublas2.cublasCreate(handle));
        cleanup.add(() -> cublas("cublasDestroy", JCublas2.cublasDestroy(handle)));
        return handle;
    }

    private static int attribute(CUdevice device, int attribute) {
        return query(
                value -> driver("cuDeviceGetAttribute", JCudaDriver.cuDeviceGetAttribute(value, attribute, device)));
    }

    private static int query(Consumer<int[]> call) {
        int[] value = new int[1];
        call.accept(value);
        return value[0];
    }

    public int capability() {
        return capability;
    }

    public Provenance provenance() {
        return provenance;
    }
}
