#include "frontend/onnx/padded.h"

#include "frontend/onnx/emit.h"

bool padded_join(Call *call, const Value parts[PADDED_PARTS], Value *result) {
    const Value *data = &parts[PADDED_DATA];
    bool masked = false;
    for (size_t i = 0; i < data->size; i++)
        masked |= parts[PADDED_MASK].numbers[i] != 0;
    if (!masked) {
        *result = *data;
        return true;
    }
    Value *items = NEW_FOR_VALUE(call, Value, PADDED_PARTS);
    TRY(items);
    for (int part = 0; part < PADDED_PARTS; part++)
        items[part] = parts[part];
    *result = (Value){.kind = VALUE_PADDED,
                      .type = data->type,
                      .shape = data->shape,
                      .size = data->size,
                      .items = items};
    return true;
}

bool has_padding(const Value *value) {
    for (size_t i = 0; is_constant(value) && i < value->size; i++)
        if (value->numbers[i] == -INFINITY)
            return true;
    return value->kind == VALUE_PADDED;
}

bool padded_split(Call *call, const Value *value, Value parts[PADDED_PARTS]) {
    if (value->kind == VALUE_PADDED) {
        for (int part = 0; part < PADDED_PARTS; part++)
            parts[part] = value->items[part];
        return true;
    }
    double *mask = NEW_FOR_VALUE(call, double, value->size);
    TRY(mask);
    parts[PADDED_DATA] = *value;
    parts[PADDED_MASK] = constant_value(value->type, value->shape, mask);
    if (!has_padding(value))
        return true;
    double *numbers = NEW_FOR_VALUE(call, double, value->size);
    Number *folded = NEW_FOR_VALUE(call, Number, value->size);
    TRY(numbers && folded);
    for (size_t i = 0; i < value->size; i++) {
        mask[i] = value->numbers[i] == -INFINITY;
        folded[i] = mask[i] != 0 ? number_exact(0) : value_number(value, i);
        numbers[i] = folded[i].run;
    }
    parts[PADDED_DATA] = constant_value(value->type, value->shape, numbers);
    parts[PADDED_DATA].folded = value->folded ? folded : NULL;
    return true;
}

bool padded_sum(Call *call, const Value *a, const Value *b, Value *result) {
    Value left[PADDED_PARTS];
    Value right[PADDED_PARTS];
    TRY(padded_split(call, a, left) && padded_split(call, b, right));
    for (int part = 0; part < PADDED_PARTS; part++)
        TRY(emit_sum(call, &left[part], 1, &right[part], &left[part]));
    return padded_join(call, left, result);
}

bool padded_rearrange(Call *call, bool (*lower)(Call *call)) {
    Value *x = call->inputs[0];
    Value parts[PADDED_PARTS];
    for (int part = 0; part < PADDED_PARTS; part++) {
        Value operand = x->items[part];
        call->inputs[0] = &operand;
        bool ok = lower(call);
        call->inputs[0] = x;
        TRY(ok);
        parts[part] = call->outputs[0];
    }
    return padded_join(call, parts, call->outputs);
}
