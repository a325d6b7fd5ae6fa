/* Folded stacks: `outer;inner COUNT`. The format does not say what is counted. */
#include "base/clock.h"
#include "base/text.h"
#include "exchange/import/formats.h"
#include "exchange/import/listed_code.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#define BLANKS " \t"
enum { LONGEST_UNIT = 40, MOST_FRAMES = 1000000 };

struct folded_reader {
    struct importer *importer;
    struct listed_code code;
    double weight_per_count, total_weight;
    struct strings spellings; /* of frames, as the file has them */
    ARRAY(uint32_t) frames;   /* by spelling */
    struct frame_ids stack;
    struct calls_memo memo;
    size_t stack_count, paired_count; /* the latter end with two numbers */
};

static void trim_end(char *text) {
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = 0;
}

/* The start of the last word, if that is a number; else NULL. */
static char *trailing_number(char *line, double *number) {
    char *word = line + strlen(line), *end;
    while (word > line && !strchr(BLANKS, word[-1]))
        word--;
    *number = strtod(word, &end);
    return word > line && isdigit((uint8_t)*word) && !*end && !strpbrk(word, "xX") && isfinite(*number)
               ? word
               : NULL;
}

/* Leaves only the stack in `line`. */
static bool take_count(char *line, double *count) {
    char *word = trailing_number(line, count);
    if (word) {
        *word = 0;
        trim_end(line);
    }
    return word;
}

static bool is_remark(char *line) {
    return !*line || (*line == '#' && !strchr(line, ';'));
}

bool is_folded(const char *start) {
    AUTO_FREE char *copy = copy_text(start);
    size_t line_count = 0, counted = 0, nested = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        double count;
        trim_end(line);
        if (is_remark(line))
            continue;
        bool has_count = take_count(line, &count);
        counted += has_count;
        line_count += rest || has_count;
        nested += has_count && strchr(line, ';');
    }
    /* Many other files have some lines that end with a number. */
    return counted && (counted == line_count || (2 * counted >= line_count && 2 * nested >= counted));
}

/* The collapsers and async-profiler mark kernel, compiled, inlined and other frames as name_[k] and so on. */
static char take_mark(char *name) {
    size_t length = strlen(name);
    if (length < 5 || strncmp(name + length - 4, "_[", 2) != 0 || name[length - 1] != ']' ||
        !strchr("kjiw01", name[length - 2]))
        return 0;
    name[length - 4] = 0;
    return name[length - 2];
}

/* py-spy and pprof write `name (file:line)`. */
static void take_source(char *name, struct listed_place *place) {
    char *opening = strstr(name, " (");
    if (!opening || opening == name || !ends_with(name, ")"))
        return;
    char *closing = name + strlen(name) - 1, *colon = strrchr(opening, ':'), *end = NULL;
    unsigned long line = colon && isdigit((uint8_t)colon[1]) ? strtoul(colon + 1, &end, 10) : 0;
    if (end != closing && !ends_with(name, ".py)"))
        return;
    place->line = end == closing ? (uint32_t)LESSER(line, UINT32_MAX) : 0;
    place->file = place->home = opening + 2;
    *opening = *(end == closing ? colon : closing) = 0;
}

static uint32_t new_frame(struct folded_reader *reader, const char *spelling) {
    AUTO_FREE char *copy = copy_text(spelling + strspn(spelling, BLANKS));
    char *name = copy;
    trim_end(name);
    struct listed_place place = {take_mark(name) == 'k' ? "[kernel]" : ""};
    char *tick = strchr(name, '`'); /* DTrace's module`function */
    if (tick && tick > name && tick[1] && !memchr(name, ' ', (size_t)(tick - name))) {
        *tick = 0;
        place.module = name;
        name = tick + 1;
    }
    take_source(name, &place);
    AUTO_FREE char *function = listed_name(*name ? name : "[unknown]");
    place.function = function;
    return listed_frame(&reader->code, place);
}

static uint32_t stack_of(struct folded_reader *reader, char *text) {
    reader->stack.count = 0;
    for (const char *spelling; (spelling = strsep(&text, ";"));) {
        if (!*spelling && (text || reader->stack.count))
            continue;
        uint32_t id = strings_intern(&reader->spellings, spelling);
        ARRAY_EXTEND(reader->frames, id + (size_t)1);
        if (!reader->frames.items[id])
            reader->frames.items[id] = new_frame(reader, spelling);
        ARRAY_PUSH(reader->stack, reader->frames.items[id]);
    }
    return intern_calls(&reader->importer->stacks, 0, reader->stack.items, reader->stack.count,
                        &reader->memo);
}

static bool read_line(struct folded_reader *reader, char *line) {
    double count, other;
    if (!take_count(line, &count))
        return false;
    reader->stack_count++;
    reader->paired_count += trailing_number(line, &other) != NULL;
    double weight = round(count * reader->weight_per_count);
    reader->total_weight += weight;
    if (weight > 0 && reader->total_weight <= MAX_TOTAL_WEIGHT)
        capture_write_sample(&reader->importer->writer,
                             &(struct sample){0, (uint64_t)weight, ONLY_LANE, stack_of(reader, line),
                                              .end = END_THREAD_ENTRY, .weight_kind = WEIGHT_CPU_NS});
    return true;
}

static bool choose_unit(struct folded_reader *reader, struct error *error) {
    static const struct {
        const char *name;
        double ns;
    } times[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    struct importer *importer = reader->importer;
    const char *unit = importer->options->unit ? importer->options->unit : "counts";
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (!strcasecmp(unit, times[i].name))
            return (reader->weight_per_count = times[i].ns) > 0;
    char *end;
    double rate_hz = strtod(unit, &end);
    if (!strcasecmp(end + strspn(end, BLANKS), "Hz") && rate_hz >= 0.001 && rate_hz <= 1e6) {
        importer->run.period_ns = (uint64_t)(reader->weight_per_count = round(SECOND / rate_hz));
        return true;
    }
    if (!isalpha((uint8_t)*unit) || !strcasecmp(unit, "Hz") || strlen(unit) > LONGEST_UNIT)
        return FAIL(
            error,
            "cannot be read with --unit \"%.100s\". Give ns, us, ms, s, a rate such as 99Hz, samples, "
            "or a word such as bytes.",
            unit);
    importer_set_unit(importer, unit);
    importer->run.period_ns = strcmp(unit, "samples") ? 0 : NS_PER_COUNT;
    reader->weight_per_count = NS_PER_COUNT;
    return true;
}

static void note_limits(struct importer *importer) {
    const char *unit = importer->options->unit;
    AUTO_FREE char *reading =
        unit ? format_text("Their counts are taken as %s%s, as --unit says.",
                           importer->run.period_ns && !importer->run.unit ? "samples at " : "", unit)
             : copy_text("They do not say what they count either, so the figures are plain counts. Give the "
                         "unit with "
                         "--unit, such as 100Hz, samples, or us for whyslow's own export.");
    capture_write_note(
        &importer->writer, "imported",
        "Folded stacks show no wall time, threads or order of events, and do not tell running from "
        "waiting. %s",
        reading);
}

static bool is_too_deep(const char *line) {
    size_t count = 1;
    for (; *line && count <= MOST_FRAMES; line++)
        count += *line == ';';
    return count > MOST_FRAMES;
}

static bool read_lines(struct folded_reader *reader, char *text, struct error *error) {
    struct bad_lines bad = {0};
    size_t number = 1;
    for (char *line; (line = strsep(&text, "\n")); number++) {
        trim_end(line);
        if (is_too_deep(line))
            return FAIL(error, "has more than the limit of %s frames on line %zu.", grouped(MOST_FRAMES).text,
                        number);
        if (!is_remark(line) && !read_line(reader, line))
            bad_lines_add(&bad, number);
        if (reader->total_weight > MAX_TOTAL_WEIGHT)
            return FAIL(error, "adds up to more than the limit by line %zu: " MAX_TOTAL_WORDS ".", number);
    }
    if (reader->stack_count > 1 && reader->paired_count == reader->stack_count)
        return FAIL(error,
                    "has two counts on every line, as a differential flame graph has. Import each of the two "
                    "files that it was made of.");
    importer_note_bad_lines(reader->importer, bad, "a stack and a count");
    return reader->total_weight > 0 || FAIL(error, "has no stack with a count above 0.");
}

bool import_folded(struct importer *importer, struct error *error) {
    struct folded_reader reader = {importer, {importer}};
    AUTO_FREE char *text = choose_unit(&reader, error) ? input_text(importer->input, error) : NULL;
    if (!text)
        return false;
    importer->run.engine = "folded stacks";
    importer->run.flags |= RUN_HAS_NO_TIMES | RUN_STACKS_AS_GIVEN | RUN_NEEDS_NO_BLAME;
    importer_write_run(importer);
    importer_write_only_lane(importer);
    bool is_read = read_lines(&reader, text, error);
    note_limits(importer);
    listed_code_write(&reader.code);
    listed_code_deinit(&reader.code);
    strings_deinit(&reader.spellings);
    ARRAY_FREE(reader.frames);
    ARRAY_FREE(reader.stack);
    ARRAY_FREE(reader.memo);
    return is_read;
}
