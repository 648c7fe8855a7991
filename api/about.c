// What this build is, and what it reads.
#include "frontend/onnx/import.h"
#include "milpc.h"

const char *milpc_version(void) {
    return MILPC_VERSION;
}

bool milpc_operator(size_t index, milpc_entry *entry) {
    for (size_t i = 0; i < onnx_operator_count(); i++) {
        OnnxOperator row = onnx_operator(i);
        if (!row.constants_only && index-- == 0) {
            *entry = (milpc_entry){row.name, row.note};
            return true;
        }
    }
    return false;
}

void milpc_opsets(int *oldest, int *newest) {
    *oldest = ONNX_OLDEST_OPSET;
    *newest = ONNX_NEWEST_OPSET;
}
