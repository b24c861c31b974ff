package dev.gemmguard.code.internal.values;

import java.lang.reflect.Field;
import java.util.Collections;
import java.util.Optional;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.FieldInsnNode;

/** An array of real numbers in a static field. It cannot be copied for a run, as a captured one is. */
public record StaticArray(Field field) {
    static Optional<StaticArray> readBy(FieldInsnNode step, ClassLoader loader) {
        if (step.getOpcode() != Opcodes.GETSTATIC || !step.desc.matches("\\[+[FD]")) {
            return Optional.empty();
        }
        return Fields.named(Copier.load(step.owner.replace('/', '.'), loader), step.name)
                .map(StaticArray::new);
    }

    /** What it holds now. Empty while the field is null. */
    public Optional<Contents> contents() {
        return Optional.ofNullable(Fields.get(field, field.getDeclaringClass()))
                .map(array -> Contents.of(field.getName(), Collections.singletonList(array), false));
    }
}
