// Appends a network to a CBC model of your own. The model asks: how little ink, near a given image,
// still makes one class lead another by a margin?
//
//     cc least_ink.c $(pkg-config --cflags --libs milpc cbc) -o least_ink
//     ./least_ink ../digits/digits.onnx ../digits/digit.txt
#include <milpc.h>

#include <Cbc_C_Interface.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEADER = 3, RIVAL = 9 };
static const double MARGIN = 13;
static const double EPS = 0.03;

static void add_row(Cbc_Model *model, int count, const int *columns, const double *values,
                    double lower, double upper) {
    if (lower == upper) {
        Cbc_addRow(model, "", count, columns, values, 'E', lower);
        return;
    }
    if (isfinite(lower))
        Cbc_addRow(model, "", count, columns, values, 'G', lower);
    if (isfinite(upper))
        Cbc_addRow(model, "", count, columns, values, 'L', upper);
}

// The program's column c becomes the model's column `first + c`. `scratch` has room for a row.
static int append_program(Cbc_Model *model, const milpc_program *program, int *scratch) {
    int first = Cbc_getNumCols(model);
    for (size_t c = 0; c < program->columns; c++)
        Cbc_addCol(model, "", program->column_lower[c], program->column_upper[c], 0,
                   program->is_integer[c], 0, NULL, NULL);
    for (size_t r = 0; r < program->rows; r++) {
        int start = program->row_starts[r];
        int count = program->row_starts[r + 1] - start;
        for (int k = 0; k < count; k++)
            scratch[k] = first + program->entry_columns[start + k];
        add_row(model, count, scratch, program->entry_values + start, program->row_lower[r],
                program->row_upper[r]);
    }
    return first;
}

static bool solve(const milpc_program *program, int *columns, double *values) {
    Cbc_Model *model = Cbc_newModel();
    int ink = 0;
    Cbc_addCol(model, "ink", 0, DBL_MAX, 1, false, 0, NULL, NULL);
    int first = append_program(model, program, columns);

    // Our own rows: ink = Σ X_i, and Y_LEADER − Y_RIVAL ≥ MARGIN.
    int inputs = (int)program->input_count;
    for (int i = 0; i <= inputs; i++) {
        columns[i] = i < inputs ? first + program->x_columns[i] : ink;
        values[i] = i < inputs ? 1 : -1;
    }
    add_row(model, inputs + 1, columns, values, 0, 0);
    int scores[] = {first + program->y_columns[LEADER], first + program->y_columns[RIVAL]};
    add_row(model, 2, scores, (double[]){1, -1}, MARGIN, INFINITY);

    // CBC's preprocessing and cuts can call a feasible big-M model infeasible.
    Cbc_setParameter(model, "preprocess", "off");
    Cbc_setParameter(model, "cuts", "off");
    Cbc_setLogLevel(model, 0);
    Cbc_solve(model);
    bool solved = Cbc_isProvenOptimal(model);
    if (solved)
        printf("least ink: %.6f\n", Cbc_getObjValue(model));
    else
        fputs("no image in the region reaches the margin\n", stderr);
    Cbc_deleteModel(model);
    return solved;
}

static milpc_program *compile(const char *model, const char *image, milpc_error *error) {
    milpc_vector *center = NULL;
    milpc_problem *problem = NULL;
    milpc_program *program = NULL;
    if (milpc_read_vector(image, &center, error) != MILPC_OK)
        return NULL;
    milpc_network network = {.path = model};
    milpc_region region = {.center = *center, .eps = EPS, .box = {&(double){0}, &(double){1}, 1}};
    if (milpc_open(&network, 1, &region, &problem, error) == MILPC_OK)
        milpc_compile(problem, NULL, NULL, &program, error);
    milpc_free(problem);
    milpc_free(center);
    return program;
}

int main(int argc, char **argv) {
    milpc_error error = {"usage: least_ink MODEL IMAGE"};
    milpc_program *program = argc == 3 ? compile(argv[1], argv[2], &error) : NULL;
    if (!program) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    int *columns = calloc(program->columns, sizeof *columns);
    double *values = calloc(program->columns, sizeof *values);
    bool solved =
        columns && values && program->output_count > RIVAL && solve(program, columns, values);
    free(columns);
    free(values);
    milpc_free(program);
    return solved ? EXIT_SUCCESS : EXIT_FAILURE;
}
