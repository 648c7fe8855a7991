#include "frontend/onnx/padded.h"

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
