// What classifiers make of their scores: probabilities, and a label.
#ifndef MILPC_FRONTEND_ONNX_CLASSES_H
#define MILPC_FRONTEND_ONNX_CLASSES_H

#include "frontend/onnx/call.h"

// After an output's name, this stands for the scores before a node's own post_transform.
#define RAW_SUFFIX ":raw"

// Numbered as TreeEnsemble's post_transform.
typedef enum { TRANSFORM_NONE, TRANSFORM_SOFTMAX, TRANSFORM_LOGISTIC } Transform;

// Refuses the other transforms.
bool read_transform(Call *call, Transform *transform);
// What `--output` calls the scores behind one of the call's outputs; may be NULL.
const char *name_raw_scores(Call *call, size_t output, Transform transform);

// Along the last axis. `name` is what `--output` calls the scores.
bool emit_link(Call *call, Value *scores, LinkKind kind, const char *name, Value *result);
// Sets one of the call's outputs, which remembers its raw scores.
bool emit_transform(Call *call, Value *scores, Transform transform, size_t output);

// The classes that the attributes list. Strings count from 0. `numbers` is NULL if one is too large
// for a float32.
bool read_classes(Call *call, const char *integers, const double **numbers, size_t *count);
// The class of the first greatest score in each row. Leaves `result` unset without `classes`.
bool emit_label(Call *call, Value *scores, const double *classes, const char *name, Value *result);

#endif
