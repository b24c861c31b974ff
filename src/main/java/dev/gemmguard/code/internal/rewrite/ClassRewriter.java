package dev.gemmguard.code.internal.rewrite;

import static org.objectweb.asm.Opcodes.ACC_INTERFACE;
import static org.objectweb.asm.Opcodes.ACC_NATIVE;
import static org.objectweb.asm.Opcodes.ACC_PRIVATE;
import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.ACC_SYNTHETIC;
import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.ATHROW;
import static org.objectweb.asm.Opcodes.D2F;
import static org.objectweb.asm.Opcodes.DADD;
import static org.objectweb.asm.Opcodes.DDIV;
import static org.objectweb.asm.Opcodes.DMUL;
import static org.objectweb.asm.Opcodes.DSUB;
import static org.objectweb.asm.Opcodes.DUP2;
import static org.objectweb.asm.Opcodes.FADD;
import static org.objectweb.asm.Opcodes.FDIV;
import static org.objectweb.asm.Opcodes.FMUL;
import static org.objectweb.asm.Opcodes.FSUB;
import static org.objectweb.asm.Opcodes.H_INVOKESTATIC;
import static org.objectweb.asm.Opcodes.ILOAD;
import static org.objectweb.asm.Opcodes.INVOKEINTERFACE;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.INVOKEVIRTUAL;
import static org.objectweb.asm.Opcodes.IRETURN;

import java.util.Arrays;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;

/** Replaces one class's floating-point operations by calls of {@link RandomRounding}. No branch changes, so its frames still hold. */
final class ClassRewriter {
    private static final String RUNTIME = Type.getInternalName(RandomRounding.class);

    private final ClassNode type = new ClassNode();
    private final SourceLines lines;

    private ClassRewriter(byte[] original, SourceLines lines) {
        new ClassReader(original).accept(type, 0);
        this.lines = lines;
    }

    static byte[] rewrite(byte[] original, SourceLines lines) {
        ClassRewriter rewriter = new ClassRewriter(original, lines);
        List.copyOf(rewriter.type.methods).forEach(rewriter::rewrite);
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        rewriter.type.accept(writer);
        return writer.toByteArray();
    }

    private void rewrite(MethodNode method) {
        if ((method.access & ACC_NATIVE) != 0) {
            method.access &= ~ACC_NATIVE;
            method.instructions.add(refusal("it calls the native method " + spelt(type.name, method.name)
                    + ". Native code suits the kernel; write the plain version in Java"));
            method.instructions.add(new InsnNode(ACONST_NULL));
            method.instructions.add(new InsnNode(ATHROW));
            return;
        }
        int line = -1;
        for (AbstractInsnNode step : method.instructions.toArray()) {
            line = step instanceof LineNumberNode number ? number.line : line;
            if (step instanceof InsnNode || step instanceof MethodInsnNode || step instanceof InvokeDynamicInsnNode) {
                rewrite(
                        method.instructions,
                        step,
                        new StackTraceElement(type.name.replace('/', '.'), method.name, type.sourceFile, line));
            }
        }
    }

    private void rewrite(InsnList code, AbstractInsnNode step, StackTraceElement line) {
        if (step instanceof MethodInsnNode call) {
            rewriteCall(code, call, line);
        } else if (step instanceof InvokeDynamicInsnNode lambda) {
            Arrays.setAll(
                    lambda.bsmArgs,
                    at -> lambda.bsmArgs[at] instanceof Handle target ? bridged(target, line) : lambda.bsmArgs[at]);
        } else {
            switch (step.getOpcode()) {
                case DADD -> replace(code, step, "add", "(DD)D", line);
                case DSUB -> replace(code, step, "subtract", "(DD)D", line);
                case DMUL -> replace(code, step, "multiply", "(DD)D", line);
                case DDIV -> replace(code, step, "divide", "(DD)D", line);
                case FADD -> replace(code, step, "add", "(FF)F", line);
                case FSUB -> replace(code, step, "subtract", "(FF)F", line);
                case FMUL -> replace(code, step, "multiply", "(FF)F", line);
                case FDIV -> replace(code, step, "divide", "(FF)F", line);
                case D2F -> replace(code, step, "toFloat", "(D)F", line);
                default -> {}
            }
        }
    }

    private void rewriteCall(InsnList code, MethodInsnNode call, StackTraceElement line) {
        String result = Type.getReturnType(call.desc).getDescriptor();
        switch (OutsideCalls.of(call.owner, call.name, call.desc)) {
            case FUNCTION -> code.insert(call, runtime("ofFunction", "(" + result + ")" + result, line));
            case SATURATING -> {
                code.insertBefore(call, new InsnNode(DUP2));
                code.insert(call, runtime("ofSaturating", "(DD)D", line));
            }
            case DECIMAL -> code.insert(call, runtime("ofDecimals", "(" + result + ")" + result, line));
            case ADDITION -> replace(code, call, "add", call.desc, line);
            case STREAM -> replace(code, call, call.name, "(L" + call.owner + ";)" + result, line);
            case REFUSED ->
                code.insertBefore(
                        call,
                        refusal("it calls " + spelt(call.owner, call.name) + " at " + line
                                + ", whose arithmetic cannot be rewritten. "
                                + OutsideCalls.advice(call.owner, call.name).orElseThrow()));
            case UNCHANGED -> {}
        }
    }

    /** A method reference such as {@code Math::exp} gets a method of this class, in which the call can be rewritten. */
    private Handle bridged(Handle target, StackTraceElement line) {
        if (OutsideCalls.of(target.getOwner(), target.getName(), target.getDesc()) == OutsideCalls.Kind.UNCHANGED) {
            return target;
        }
        boolean isStatic = target.getTag() == H_INVOKESTATIC;
        String descriptor = isStatic
                ? target.getDesc()
                : "(L" + target.getOwner() + ";" + target.getDesc().substring(1);
        MethodNode bridge = new MethodNode(
                ACC_PRIVATE | ACC_STATIC | ACC_SYNTHETIC, "gemmguard$" + type.methods.size(), descriptor, null, null);
        int slot = 0;
        for (Type argument : Type.getArgumentTypes(descriptor)) {
            bridge.instructions.add(new VarInsnNode(argument.getOpcode(ILOAD), slot));
            slot += argument.getSize();
        }
        int opcode = isStatic ? INVOKESTATIC : target.isInterface() ? INVOKEINTERFACE : INVOKEVIRTUAL;
        MethodInsnNode call =
                new MethodInsnNode(opcode, target.getOwner(), target.getName(), target.getDesc(), target.isInterface());
        bridge.instructions.add(call);
        bridge.instructions.add(new InsnNode(Type.getReturnType(descriptor).getOpcode(IRETURN)));
        rewriteCall(bridge.instructions, call, line);
        type.methods.add(bridge);
        return new Handle(H_INVOKESTATIC, type.name, bridge.name, descriptor, (type.access & ACC_INTERFACE) != 0);
    }

    private void replace(InsnList code, AbstractInsnNode step, String name, String descriptor, StackTraceElement line) {
        code.insertBefore(step, runtime(name, descriptor, line));
        code.remove(step);
    }

    /** The descriptor is without the line's number. */
    private InsnList runtime(String name, String descriptor, StackTraceElement line) {
        InsnList call = new InsnList();
        call.add(new LdcInsnNode(lines.numberOf(line)));
        call.add(new MethodInsnNode(INVOKESTATIC, RUNTIME, name, descriptor.replace(")", "I)")));
        return call;
    }

    private static InsnList refusal(String why) {
        InsnList call = new InsnList();
        call.add(new LdcInsnNode(why));
        call.add(new MethodInsnNode(INVOKESTATIC, RUNTIME, "refuse", "(Ljava/lang/String;)V"));
        return call;
    }

    private static String spelt(String owner, String name) {
        return owner.substring(owner.lastIndexOf('/') + 1) + "." + name;
    }
}
