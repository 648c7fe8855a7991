// From two points whose outputs differ to a jump between them.
#ifndef MILPC_API_RELATE_JUMP_H
#define MILPC_API_RELATE_JUMP_H

#include "api/relate/inquiry.h"

// Takes the inquiry's own two points very near together. A model may have steps
// and still be continuous, so `jumps` says whether the change between them outlasts any nearing.
bool jump_locate(Inquiry *inquiry, bool *jumps);

#endif
