// Inputs drawn as images. Each is an uncompressed BMP inside the page, which needs no encoder.
#include "ir/dump/html.h"
#include "support/rounding.h"

enum { COLOURS = 3, SMALLEST_SIDE = 4, SMALLEST_FLAT_SIDE = 8, BMP_HEADER_BYTES = 54 };

typedef struct {
    size_t height, width;
    size_t pixel_stride, colour_stride; // the latter is 0 for a grey image
} PictureLayout;

// Shows values − base, or the values themselves, from `least` (dark) to `greatest` (bright).
typedef struct {
    const double *values, *base;
    double least, greatest;
} Picture;

// Dense networks take their square images flat.
static bool find_flat_layout(size_t size, PictureLayout *layout) {
    for (size_t colours = 1; colours <= COLOURS; colours += COLOURS - 1) {
        size_t side = (size_t)lround(sqrt((double)size / (double)colours));
        *layout = (PictureLayout){side, side, 1, colours == 1 ? 0 : side * side};
        if (side >= SMALLEST_FLAT_SIDE && side * side * colours == size)
            return true;
    }
    return false;
}

// Channels that are not three colours are stacked, one above the next.
static bool find_layout(const Shape *given, PictureLayout *layout) {
    Shape shape = shape_squeeze(given);
    size_t size = shape_size(&shape);
    if (shape.rank < 2 || !size)
        return find_flat_layout(size, layout);
    size_t first = (size_t)shape.dims[0];
    size_t second = (size_t)shape.dims[1];
    size_t last = (size_t)shape.dims[shape.rank - 1];
    if (shape.rank == 3 && first == COLOURS)
        *layout = (PictureLayout){second, last, 1, second * last};
    else if (shape.rank == 3 && last == COLOURS)
        *layout = (PictureLayout){first, second, COLOURS, 1};
    else
        *layout = (PictureLayout){size / last, last, 1, 0};
    return layout->height >= SMALLEST_SIDE && layout->width >= SMALLEST_SIDE;
}

// `colour` is 0 for red, 1 for green and 2 for blue.
static double brightness(const PictureLayout *layout, const Picture *picture, size_t pixel,
                         size_t colour) {
    size_t index = pixel * layout->pixel_stride + colour * layout->colour_stride;
    double value = picture->values[index] - (picture->base ? picture->base[index] : 0);
    double level = (value - picture->least) / (picture->greatest - picture->least);
    level = lesser(greater(level, 0), 1);
    if (!picture->base || layout->colour_stride)
        return level;
    static const double BLUE_AND_RED[2][COLOURS] = {{0.18, 0.44, 0.84}, {0.81, 0.2, 0.2}};
    return 1 - fabs(2 * level - 1) * (1 - BLUE_AND_RED[level > 0.5][colour]);
}

static void print_bytes(FILE *stream, size_t value, size_t count) {
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%%%02zx", value >> (8 * i) & 0xffU);
}

static void print_bitmap(FILE *stream, const PictureLayout *layout, const Picture *picture) {
    size_t padding = layout->width % 4; // rows end on a multiple of four bytes
    size_t bytes = layout->height * (COLOURS * layout->width + padding);
    // The file header, then a BITMAPINFOHEADER for one plane of 24 bits.
    const size_t header[] = {BMP_HEADER_BYTES + bytes,
                             0,
                             BMP_HEADER_BYTES,
                             40,
                             layout->width,
                             layout->height,
                             24U << 16U | 1U,
                             0,
                             bytes,
                             0,
                             0,
                             0,
                             0};
    fputs("data:image/bmp,BM", stream);
    for (size_t i = 0; i < sizeof header / sizeof *header; i++)
        print_bytes(stream, header[i], 4);
    for (size_t row = layout->height; row-- > 0;) {
        for (size_t pixel = row * layout->width; pixel < (row + 1) * layout->width; pixel++)
            for (size_t colour = COLOURS; colour-- > 0;)
                print_bytes(stream,
                            (size_t)lround(255 * brightness(layout, picture, pixel, colour)), 1);
        print_bytes(stream, 0, padding);
    }
}

static void print_figure(FILE *stream, const PictureLayout *layout, const Picture *picture,
                         const char *name) {
    fprintf(stream, "<figure><img alt=\"%s\" src=\"", name);
    print_bitmap(stream, layout, picture);
    fprintf(stream, "\"><figcaption><strong>%s</strong>", name);
    bool diverging = picture->base && !layout->colour_stride;
    fprintf(stream, "%.3g (%s) to %.3g (%s)</figcaption></figure>\n", picture->least + 0.0,
            diverging ? "blue" : "black", picture->greatest, diverging ? "red" : "white");
}

bool html_pictures(FILE *stream, const Shape *shape, const double *center,
                   const double *counterexample) {
    PictureLayout layout;
    TRY(find_layout(shape, &layout));
    const double *other = counterexample ? counterexample : center;
    Picture picture = {center, NULL, 0, DBL_MIN};
    double change = 0;
    for (size_t i = 0, size = shape_size(shape); i < size; i++) {
        picture.least = lesser(picture.least, lesser(center[i], other[i]));
        picture.greatest = greater(picture.greatest, greater(center[i], other[i]));
        change = greater(change, fabs(other[i] - center[i]));
    }
    picture.greatest = picture.greatest > DBL_MIN ? picture.greatest : 1;
    fputs("<div class=\"pictures\">\n", stream);
    print_figure(stream, &layout, &picture, "Centre");
    if (counterexample) {
        picture.values = counterexample;
        print_figure(stream, &layout, &picture, "Counterexample");
        change = change > 0 ? change : picture.greatest;
        print_figure(stream, &layout, &(Picture){counterexample, center, -change, change},
                     "Difference");
    }
    fputs("</div>\n", stream);
    return true;
}
