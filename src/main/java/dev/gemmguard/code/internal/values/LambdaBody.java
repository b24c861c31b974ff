package dev.gemmguard.code.internal.values;

import dev.gemmguard.code.internal.rewrite.RewritingLoader;
import java.lang.invoke.MethodHandleInfo;
import java.lang.invoke.SerializedLambda;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Handle;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LocalVariableNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * What a lambda's class file says of the values that it captured.
 *
 * @param names those of its first variables, if the file has them
 * @param fields the fields that it uses, itself or through its class's other methods
 * @param staticArrays those among them that are static arrays of real numbers
 */
record LambdaBody(boolean capturesThis, List<String> names, Set<String> fields, List<StaticArray> staticArrays) {
    private static final LambdaBody UNKNOWN = new LambdaBody(false, List.of(), Set.of(), List.of());

    private static final ClassValue<Map<String, LambdaBody>> BY_CLASS = new ClassValue<>() {
        @Override
        protected Map<String, LambdaBody> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    static LambdaBody of(SerializedLambda form, ClassLoader loader) {
        if (!form.getImplClass().equals(form.getCapturingClass())) {
            return UNKNOWN;
        }
        Class<?> type = Copier.load(form.getImplClass().replace('/', '.'), loader);
        String method = form.getImplMethodName() + form.getImplMethodSignature();
        boolean capturesThis =
                form.getImplMethodKind() != MethodHandleInfo.REF_invokeStatic && form.getCapturedArgCount() > 0;
        return BY_CLASS.get(type).computeIfAbsent(method, unused -> read(type, method, capturesThis));
    }

    private static LambdaBody read(Class<?> type, String method, boolean capturesThis) {
        Map<String, MethodNode> methods = new HashMap<>();
        for (Class<?> each = type; each != null && !Fields.isOfJdk(each); each = each.getSuperclass()) {
            ClassNode node = new ClassNode();
            RewritingLoader.bytesOf(each.getName(), each.getClassLoader())
                    .ifPresent(code -> new ClassReader(code).accept(node, 0));
            node.methods.forEach(own -> methods.putIfAbsent(own.name + own.desc, own));
        }
        MethodNode body = methods.get(method);
        if (body == null) {
            return UNKNOWN;
        }
        List<String> names = Objects.requireNonNullElse(body.localVariables, List.<LocalVariableNode>of()).stream()
                .sorted(Comparator.comparingInt(variable -> variable.index))
                .map(variable -> variable.name)
                .toList();
        List<FieldInsnNode> uses = new ArrayList<>();
        addFields(method, methods, uses);
        return new LambdaBody(
                capturesThis,
                names,
                uses.stream().map(use -> use.name).collect(Collectors.toSet()),
                uses.stream()
                        .flatMap(use -> StaticArray.readBy(use, type.getClassLoader()).stream())
                        .distinct()
                        .toList());
    }

    /** It takes each method out of the map, so that none is read twice. */
    private static void addFields(String method, Map<String, MethodNode> unread, List<FieldInsnNode> fields) {
        MethodNode body = unread.remove(method);
        if (body == null) {
            return;
        }
        for (AbstractInsnNode step : body.instructions) {
            if (step instanceof FieldInsnNode field) {
                fields.add(field);
            } else if (step instanceof MethodInsnNode call) {
                addFields(call.name + call.desc, unread, fields);
            } else if (step instanceof InvokeDynamicInsnNode lambda) {
                for (Object argument : lambda.bsmArgs) {
                    if (argument instanceof Handle target) {
                        addFields(target.getName() + target.getDesc(), unread, fields);
                    }
                }
            }
        }
    }

    String nameOf(int captured) {
        return captured < names.size() ? names.get(captured) : "captured value " + (captured + 1);
    }
}
