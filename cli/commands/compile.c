#include "cli/field.h"
#include "cli/print.h"
#include "cli/provenance.h"
#include "cli/source.h"
#include "cli/watch.h"

#include <math.h>

// How far past --timeout the file may be finished; the process has a second.
#define WRITING_GRACE 0.6

static json_t *json_layers(const milpc_program *program) {
    json_t *layers = json_array();
    for (size_t i = 0; i < program->layer_count; i++) {
        const milpc_layer *layer = &program->layers[i];
        json_array_append_new(layers, json_pack("{ss ss sI sI sI}", "name", layer->name, "operator",
                                                layer->origin, "total", (json_int_t)layer->total,
                                                "settled", (json_int_t)layer->settled, "binaries",
                                                (json_int_t)layer->binaries));
    }
    return layers;
}

static void print_layers(const milpc_program *program) {
    if (program->layer_count)
        printf("%-20s %9s %9s %9s %9s  %s\n", "layer", "total", "settled", "left", "binaries",
               "node");
    for (size_t i = 0; i < program->layer_count; i++) {
        const milpc_layer *layer = &program->layers[i];
        char kind[64];
        snprintf(kind, sizeof kind, "%s %s", layer->origin,
                 layer->is_maximum ? "candidates" : "neurons");
        printf("%-20s %9zu %9zu %9zu %9zu  %s\n", kind, layer->total, layer->settled,
               layer->total - layer->settled, layer->binaries, layer->name);
    }
}

static double scale_at(const double *scales, size_t index) {
    return scales ? scales[index] : 1;
}

// A field's program leaves it 0.
static double objective_scale(const milpc_program *program) {
    return program->objective_scale ? program->objective_scale : 1;
}

static json_t *json_scales(const double *scales, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_real(scale_at(scales, i)));
    return array;
}

static void print_scales(char letter, const double *scales, size_t count) {
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        double scale = scale_at(scales, first);
        while (last + 1 < count && scale_at(scales, last + 1) == scale)
            last++;
        if (scale == 1)
            continue;
        printf("scaled: %c_%zu", letter, first);
        if (last > first)
            printf(" to %c_%zu each", letter, last);
        printf(" is its column times %s\n", number_text(scale).text);
    }
}

// A field has no `problem`.
static Status print_program_json(const Arguments *arguments, const milpc_problem *problem,
                                 const milpc_program *program) {
    json_t *report =
        json_pack("{sI sI sI sI sI so}", "columns", (json_int_t)program->columns, "rows",
                  (json_int_t)program->rows, "nonzeros", (json_int_t)program->nonzeros, "binaries",
                  (json_int_t)program->binaries, "maxpool_binaries",
                  (json_int_t)program->maxpool_binaries, "layers", json_layers(program));
    if (is_given(arguments, OPTION_SCALED))
        json_object_update_new(
            report, json_pack("{so so sf}", "x_scales",
                              json_scales(program->x_scales, program->input_count), "y_scales",
                              json_scales(program->y_scales, program->output_count),
                              "objective_scale", objective_scale(program)));
    if (is_given(arguments, OPTION_TOLERANCE))
        json_object_update_new(report,
                               json_pack("{sf sI}", "error", program->error, "smooth_binaries",
                                         (json_int_t)program->smooth_binaries));
    return problem ? print_json_with_provenance(report, arguments, problem, true)
                   : print_json(report);
}

static Status print_program(const Arguments *arguments, const milpc_problem *problem,
                            const milpc_program *program) {
    if (is_given(arguments, OPTION_JSON))
        return print_program_json(arguments, problem, program);
    print_layers(program);
    print_scales('X', program->x_scales, program->input_count);
    print_scales('Y', program->y_scales, program->output_count);
    if (objective_scale(program) != 1)
        printf("scaled: the objective is the file's times %s\n",
               number_text(objective_scale(program)).text);
    if (program->error > 0)
        printf("tolerance: every output is within %s of the network's, for %zu binaries\n",
               number_text(program->error).text, program->smooth_binaries);
    printf("%s: %zu columns, %zu rows, %zu nonzeros, %zu binaries", text_of(arguments, OPTION_OUT),
           program->columns, program->rows, program->nonzeros, program->binaries);
    printf(program->maxpool_binaries ? " (%zu for MaxPool)\n" : "\n", program->maxpool_binaries);
    return STATUS_ANSWERED;
}

static Status write_program(const Arguments *arguments, const milpc_problem *problem,
                            const milpc_program *program) {
    milpc_options options = watch_options(arguments);
    if (is_given(arguments, OPTION_TIMEOUT))
        options.timeout =
            fmax(0, number_of(arguments, OPTION_TIMEOUT) + WRITING_GRACE - watch_seconds());
    milpc_error error;
    if (milpc_write_program(program, text_of(arguments, OPTION_OUT), &options, &error))
        return fail("%s", error.message);
    watch_end();
    return print_program(arguments, problem, program);
}

static Status compile(const Arguments *arguments, const milpc_problem *problem) {
    milpc_objective objective = objective_of(arguments);
    milpc_options options = watch_options(arguments);
    milpc_program *program = NULL;
    milpc_error error;
    if (milpc_compile(problem, &objective, &options, &program, &error))
        return fail("%s", error.message);
    Status status = write_program(arguments, problem, program);
    milpc_free(program);
    return status;
}

static Status compile_field(const Arguments *arguments, const milpc_field *field) {
    milpc_options options = watch_options(arguments);
    milpc_program *program = NULL;
    milpc_error error;
    if (milpc_compile_field(field, (milpc_relaxation)number_of(arguments, OPTION_RELAXATION),
                            &options, &program, &error))
        return fail("%s: %s", arguments->operands[0], error.message);
    Status status = write_program(arguments, NULL, program);
    milpc_free(program);
    return status;
}

static Status run(const Arguments *arguments) {
    if (!is_given(arguments, OPTION_OUT))
        return usage_error(arguments, "give -o FILE, ending in .mps or .lp%s",
                           is_given(arguments, OPTION_OUTPUT) ? "; --output names a tensor" : "");
    milpc_error error;
    if (milpc_check_program_path(text_of(arguments, OPTION_OUT), &error))
        return usage_error(arguments, "%s", error.message);
    if (names_a_field(arguments))
        return with_field(arguments, compile_field);
    return with_problem(arguments, REGION_REQUIRED, compile);
}

const Command COMPILE_COMMAND = {
    .name = "compile",
    .usages = {"MODEL REGION -o FILE [OBJECTIVE] [OPTIONS]", "FIELD -o FILE [OPTIONS]"},
    .summary = "Write the exact MILP as an MPS or LP file.",
    .description =
        "Writes free MPS or LP, by the extension, with a column X_i for every input and Y_j for "
        "every output. The program is feasible at just the points that meet every assertion, but "
        "that a value on a jump may take either side. So "
        "with only a box it is the network's graph. Reports, layer by layer, what the bounds "
        "settled and what is left to binaries. Under --timeout it writes the file with the best "
        "bounds so far. A field becomes its integer program, with a binary y_A_I for label I of "
        "variable A. JSON keys: columns, rows, nonzeros, binaries, maxpool_binaries, layers; with "
        "--tolerance, error and smooth_binaries; "
        "with --scaled, x_scales, y_scales and objective_scale.",
    .examples = {"milpc compile digits.onnx fails.vnnlib -o digits.mps",
                 "milpc compile digits.onnx --box=0:1 --maximize Y_3 --bounds crown -o digits.lp",
                 "milpc compile digits.onnx --box=0:1 --maxpool full --prefix a_ -o a.mps",
                 "milpc compile triangle.uai --relaxation lp-cycle -o triangle.lp"},
    .options = OPTION_LIST(OPTION_OUT, OBJECTIVE_OPTIONS, REGION_OPTIONS, MODEL_OPTIONS,
                           FORM_OPTIONS, OPTION_TOLERANCE, OPTION_PREFIX, OPTION_SCALED,
                           OPTION_EVIDENCE, OPTION_RELAXATION, COMMON_OPTIONS),
    .most_operands = 2,
    .run = run,
};
