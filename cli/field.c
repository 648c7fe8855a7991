#include "cli/field.h"

#include "cli/print.h"

static OptionId first_given(const Arguments *arguments, const OptionId *ids) {
    while (*ids && !is_given(arguments, *ids))
        ids++;
    return *ids;
}

bool names_a_field(const Arguments *arguments) {
    return arguments->operand_count && milpc_is_field_path(arguments->operands[0]);
}

Status refuse_field(const Arguments *arguments) {
    if (names_a_field(arguments))
        return usage_error(arguments, "%s is a random field, which map, compile and ir take",
                           arguments->operands[0]);
    OptionId id = first_given(arguments, OPTION_LIST(OPTION_EVIDENCE, OPTION_RELAXATION));
    return id ? usage_error(arguments, "--%s goes with a random field, named *.uai or *.LG",
                            OPTIONS[id].name)
              : STATUS_ANSWERED;
}

Status with_field(const Arguments *arguments,
                  Status (*question)(const Arguments *arguments, const milpc_field *field)) {
    if (!arguments->operand_count)
        return usage_error(arguments, "give a FIELD");
    if (arguments->operand_count > 1)
        return usage_error(arguments, "unexpected argument '%s'; evidence goes after --evidence",
                           arguments->operands[1]);
    OptionId id =
        first_given(arguments, OPTION_LIST(MODEL_OPTIONS, REGION_OPTIONS, OBJECTIVE_OPTIONS,
                                           FORM_OPTIONS, OPTION_AFTER, OPTION_COUNTEREXAMPLE));
    if (id)
        return usage_error(arguments, "--%s goes with a network, not a random field",
                           OPTIONS[id].name);
    milpc_field *field = NULL;
    milpc_error error;
    if (milpc_open_field(arguments->operands[0], text_of(arguments, OPTION_EVIDENCE), &field,
                         &error))
        return fail("%s", error.message);
    Status status = question(arguments, field);
    milpc_free(field);
    return status;
}
