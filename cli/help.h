// --help, from the tables of commands and options.
#ifndef MILPC_CLI_HELP_H
#define MILPC_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

#define TAGLINE "compile neural networks to exact MILPs, verify and optimize them"

typedef struct {
    const char *term, *meaning;
} Definition;

// What all commands share. Ends with a NULL term.
extern const Definition GLOSSARY[];

typedef struct {
    char text[80];
} OptionLabel;

// As in "-o, --out FILE".
OptionLabel option_label(const Option *option);
bool is_help(const char *word);
void print_overview(FILE *stream);
void print_help(const Command *command);

#endif
