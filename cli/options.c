#include "cli/options.h"

#include <float.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

// A choice's words are in the order of the enumeration in milpc.h that it sets.
const Option OPTIONS[OPTION_COUNT] = {
    [OPTION_NETWORK] = {"network", VALUE_TEXTS, "NAME=FILE",
                        .help = "The model of a network that a VNN-LIB 2.0 query declares, in "
                                "place of MODEL. Repeat it for each network."},
    [OPTION_SHAPE] = {"shape", VALUE_TEXTS, "NAME=SIZES",
                      .help = "Set a symbolic dimension, as in height=32, or an input's shape, as "
                              "in image=1,3,32,32. May be repeated."},
    [OPTION_OUTPUT] =
        {"output", VALUE_TEXTS, "TENSOR",
         .help = "Make this tensor the network's output, as to cut off a Softmax. TENSOR:raw is a "
                 "classifier's scores before its own transform. May be repeated."},
    [OPTION_MEAN] = {"mean", VALUE_TEXT, "V,V,...",
                     .help = "The model reads (X - mean) / std, so that regions and answers are in "
                             "raw units. One value, or one per channel or per input."},
    [OPTION_STD] = {"std", VALUE_TEXT, "V,V,...", .help = "The divisor that goes with --mean."},
    [OPTION_BOX] =
        {"box", VALUE_TEXT, "LO:HI",
         .help =
             "The region is a box: one pair for all inputs, or a comma-separated pair for each."},
    [OPTION_CENTER] =
        {"center", VALUE_PATH, "FILE",
         .help = "The region lies around this point, a .npy or text file with a value per input."},
    [OPTION_EPS] =
        {"eps", VALUE_NUMBER, "E",
         "The inputs stay within E of the centre, in --norm. E may be a fraction, as in 2/255.", 0,
         DBL_MAX},
    [OPTION_RADII] = {"eps", VALUE_TEXTS, "E,E,...",
                      "The radii, as in 0.01,0.02 or 2/255. May be repeated.", 0, DBL_MAX},
    [OPTION_LABELS] = {"labels", VALUE_PATH, "COLUMN|FILE",
                       .help = "Where the labels are: in the first or the last column, in the "
                               "column with this title, or in a .npy or text file."},
    [OPTION_SAMPLE_TIMEOUT] =
        {"sample-timeout", VALUE_NUMBER, "S",
         "Give a sample at most S seconds at one radius. The default is no limit.", 0.001, DBL_MAX},
    [OPTION_PLOT] = {"plot", VALUE_NEW_PATH, "FILE",
                     .help = "Draw the accuracies against the radius, as SVG."},
    [OPTION_COUNTEREXAMPLES] =
        {"counterexamples", VALUE_TEXT, "FOLDER",
         .help = "Save each sample's nearest known counterexample into this folder, as .npy."},
    [OPTION_CLIP] = {"clip", VALUE_TEXT, "LO:HI",
                     .help =
                         "Inputs around the centre also stay in this box, such as 0:1 for pixels."},
    [OPTION_LABEL] =
        {"label", VALUE_INTEGER, "K",
         "Assert that some other class scores at least as high as class K, counted from 0.", 0,
         INT_MAX},
    [OPTION_INTEGER] =
        {"integer", VALUE_TEXT, "I,J-K",
         .help =
             "These inputs are whole numbers, as in 0,3-5. Those of an integer type always are."},
    [OPTION_ONE_HOT] =
        {"one-hot", VALUE_TEXTS, "I,J-K",
         .help = "One of these inputs is 1 and the others are 0. Repeat it for each group."},
    [OPTION_REAL] = {"real", VALUE_NONE,
                     .help = "Verdicts, bounds and radii speak of the real numbers alone. By "
                             "default they also hold for every execution in the model's own types. "
                             "Compile, optimize and ir always speak of the reals."},
    [OPTION_MINIMIZE] = {"minimize", VALUE_TEXT, "EXPR",
                         .help = "Minimize an expression in X_i and Y_j, such as 'Y_3 - 0.5*X_0'."},
    [OPTION_MAXIMIZE] =
        {"maximize", VALUE_TEXT, "EXPR",
         .help = "Maximize such an expression. An MPS file holds it negated, as a minimum."},
    [OPTION_BOUNDS] =
        {"bounds", VALUE_CHOICE, "auto|ibp|crown|alpha|lp|milp",
         .help = "How hard to tighten bounds. The default, auto, chooses by the network's size."},
    [OPTION_RELU] =
        {"relu", VALUE_CHOICE, "reduced|full",
         .help = "Give the MILP a binary for each unstable ReLU (the default), or for every ReLU."},
    [OPTION_MAXPOOL] = {"maxpool", VALUE_CHOICE, "reduced|full",
                        .help = "Give the MILP a selector for each MaxPool candidate that can win "
                                "(the default), or for every candidate."},
    [OPTION_PREFIX] = {"prefix", VALUE_TEXT, "TEXT",
                       .help = "Start every row's and column's name with this, to keep several "
                               "written copies apart."},
    [OPTION_SCALED] = {"scaled", VALUE_NONE,
                       .help = "Write X_i, Y_j and the objective of extreme size in other units. "
                               "The report gives the factors."},
    [OPTION_TOLERANCE] =
        {"tolerance", VALUE_NUMBER, "T",
         "Relax smooth units, which are otherwise refused. The file keeps every true point, and no "
         "output in it is further than T from the network's.",
         0, DBL_MAX},
    [OPTION_METHOD] =
        {"method", VALUE_CHOICE, "auto|milp",
         .help = "Branch and bound over the network (the default), or hand the whole MILP to CBC, "
                 "which proves over the real numbers and within its tolerances."},
    [OPTION_NO_ATTACK] = {"no-attack", VALUE_NONE,
                          .help = "Do not look for points by gradients and sampling."},
    [OPTION_GAP] =
        {"gap", VALUE_NUMBER, "G",
         "Stop once the bound is this near the best point: G is a share of the objective's spread "
         "over the region, or for radius of the radius. For map it is absolute or relative. "
         "The default is 1e-6.",
         0, DBL_MAX},
    [OPTION_NORM] = {"norm", VALUE_CHOICE, "inf|1|2",
                     .help = "Measure a change to the inputs by its largest element (the default), "
                             "by the sum of all, or by its Euclidean length."},
    [OPTION_EVIDENCE] = {"evidence", VALUE_PATH, "FILE",
                         .help =
                             "Fix the labels that this UAI evidence file observes in the field."},
    [OPTION_RELAXATION] = {"relaxation", VALUE_CHOICE,
                           "exact|qp-rl|socp-ms|sdp-l|lp-s|socp-c|lp-cycle|socp-q",
                           .help = "Relax the field's integer program. Only lp-s and lp-cycle can "
                                   "be compiled to a file."},
    [OPTION_CLIQUE] = {"clique", VALUE_INTEGER, "K",
                       "Give socp-q a cone for every clique of 4 to K variables. The default is 4.",
                       4, 10},
    [OPTION_COMPARE] = {"compare", VALUE_NONE,
                        .help = "Print a table of every relaxation and the exact search: bound, "
                                "energy, the gap between the two, and time."},
    [OPTION_OUT] = {"out", VALUE_NEW_PATH, "FILE", "The file to write.", .letter = 'o'},
    [OPTION_INPUT] = {"input", VALUE_PATH, "V,V,...|FILE",
                      .help = "A value per input: a list, or a .npy or text file."},
    [OPTION_AFTER] = {"after", VALUE_TEXT, "PASS",
                      .help = "Stop after this pass: validate, fuse, sparsify, pool_first, prune, "
                              "intervals, tighten or circuit."},
    [OPTION_FORMAT] = {"format", VALUE_CHOICE, "text|json|dot|html",
                       .help = "The default follows the extension of -o, or is text. HTML is one "
                               "self-contained page."},
    [OPTION_COUNTEREXAMPLE] =
        {"counterexample", VALUE_PATH, "FILE",
         .help = "Draw this point, as --witness saved it, beside the centre on the HTML page."},
    [OPTION_WITNESS] = {"witness", VALUE_NEW_PATH, "FILE",
                        .help = "Save the point that is found as .npy."},
    [OPTION_PROOF] = {"proof", VALUE_NEW_PATH, "FILE",
                      .help = "Write a proof of an unsat, or of the bound, for milpc-check."},
    [OPTION_PROOFS] = {"proof", VALUE_TEXT, "FOLDER",
                       .help = "Write a proof of each unsat into this folder, for milpc-check."},
    [OPTION_CLAIM] = {"claim", VALUE_CHOICE,
                      "unsat|bound|radius|compare|monotone|lipschitz|fairness",
                      .help = "Refuse a proof of anything else."},
    [OPTION_EXPECT] = {"expect", VALUE_CHOICE, "unsat|sat",
                       .help = "Exit with status 1 on any other verdict."},
    [OPTION_EXPECT_RELATION] = {"expect", VALUE_CHOICE, "holds|violated",
                                .help = "Exit with status 1 on any other first line."},
    [OPTION_LIMIT] = {"limit", VALUE_NUMBER, "T",
                      "Do not seek a bound, but decide whether T is one.", 0, DBL_MAX},
    [OPTION_CLASSES] =
        {"classes", VALUE_NONE,
         .help = "Decide whether the class is always the same: that of the first greatest score."},
    [OPTION_RISING] = {"rising", VALUE_TEXT, "I,J-K",
                       .help = "The output is to rise with these inputs, or stay."},
    [OPTION_FALLING] = {"falling", VALUE_TEXT, "I,J-K",
                        .help = "The output is to fall as these inputs rise, or stay."},
    [OPTION_INPUTS] = {"inputs", VALUE_TEXT, "I,J-K",
                       .help = "The two points differ in these inputs alone."},
    [OPTION_ONLY] = {"only", VALUE_TEXT, "J,K-L",
                     .help = "Only these Y_j count. The default is all but a classifier's label."},
    [OPTION_BOUND_GAP] =
        {"gap", VALUE_NUMBER, "G",
         "Stop once the bound is within this share of what is reached. The default is 0.01.", 0,
         DBL_MAX},
    [OPTION_RESULT] = {"result", VALUE_NEW_PATH, "FILE",
                       .help = "Also write the answer in the format of the field's competition."},
    [OPTION_EACH_TIMEOUT] = {"timeout", VALUE_NUMBER, "S",
                             "Give each instance S seconds, in place of the list's time.", 0,
                             DBL_MAX},
    [OPTION_TIMEOUT] =
        {"timeout", VALUE_NUMBER, "S",
         "End within a second of S seconds of wall time, with the best result so far.", 0, DBL_MAX},
    [OPTION_THREADS] = {"threads", VALUE_INTEGER, "N",
                        "Use N threads. The default is the cores available.", 1, 1024},
    [OPTION_JSON] = {"json", VALUE_NONE, .help = "Print the result as one JSON object."},
    [OPTION_HELP] = {"help", VALUE_NONE, .help = "Show this help.", .letter = 'h'},
};

Choice option_choice(const Option *option, int index) {
    const char *word = option->placeholder;
    for (; index > 0; index--) {
        word += strcspn(word, "|");
        word += *word == '|';
    }
    Choice choice;
    snprintf(choice.text, sizeof choice.text, "%.*s", (int)strcspn(word, "|"), word);
    return choice;
}
