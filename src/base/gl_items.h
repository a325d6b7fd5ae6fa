/* What is told of a GL program besides its frames' counts. The numbers are stored in captures. */
#pragma once

enum gl_item_kind {
    /* Of the whole run. */
    GL_ITEM_CONTEXT = 1, /* name: its renderer. text: its version. values: enum gl_context_flag */
    GL_ITEM_SHADER, /* name: its stage. text: its source. values: its number, and a program that has it */
    GL_ITEM_EDIT,   /* text: the compiler's log. bytes: the source. values: shader, version, outcome */
    /* Of a captured frame. */
    GL_ITEM_FRAME,     /* values: its number */
    GL_ITEM_FRAME_END, /* values: enum gl_capture_flag */
    GL_ITEM_IMAGE,     /* values: its id, that of the image that it changes or 0, width, height */
    GL_ITEM_CALL,      /* name. text: its arguments and result. bytes: its error. values: its context */
    /* Of one of its calls. */
    GL_ITEM_DRAW,      /* values: stack, program, ns, whether by the host's clock, primitives + 1 if known */
    GL_ITEM_TARGET,    /* name. text: why it has no image. values: images before and after, changed pixels */
    GL_ITEM_STAGE,     /* name: its stage. text: its source. values: the shader's number, whether edited */
    GL_ITEM_UNIFORM,   /* name. text: its type. bytes: doubles. values: how many make one element */
    GL_ITEM_ATTRIBUTE, /* the same, for its first vertices */
    GL_ITEM_TEXTURE,   /* name: its sampler. text: about it. bytes: its part. values: image, texture, unit,
                          level */
    GL_ITEM_STATE,     /* text: lines of a name, = and a value */
};

enum { GL_ITEM_VALUES = 5 };

enum gl_context_flag { GL_HAS_TIMER = 1, GL_IS_SOFTWARE = 2 };
enum gl_capture_flag { GL_CAPTURE_LACKS_DETAILS = 1, GL_CAPTURE_LACKS_CALLS = 2 };
enum gl_edit_outcome { GL_EDIT_APPLIED = 1, GL_EDIT_REVERTED, GL_EDIT_FAILED };

enum gl_frame_flag {
    GL_FRAME_IS_UNSWAPPED = 1, /* a stretch of calls that no swap ended, and so no frame */
    GL_FRAME_IS_CAPTURED = 2,  /* and so its times are ours */
    GL_FRAME_LACKS_PRIMITIVES = 4,
    GL_FRAME_MAY_WAIT_FOR_DISPLAY = 8,
};

/* An image is rows of RGBA from the bottom, as runs. Each starts with its count of pixels times 4 plus its
 * kind, in LEB128. */
enum gl_run { GL_RUN_UNCHANGED, GL_RUN_REPEATED /* one pixel follows */, GL_RUN_LITERAL };
