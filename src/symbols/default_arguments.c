#include "symbols/default_arguments.h"

#include "base/text.h"

#include <ctype.h>

const char *unclosed_bracket(const char *name, size_t length) {
    for (int depth = 0; length--;) {
        depth += (name[length] == '>') - (name[length] == '<');
        if (depth < 0)
            return name + length;
    }
    return NULL;
}

/* Where `word` starts if the name has it just before `end`, else NULL. */
static const char *word_before(const char *name, const char *end, const char *word) {
    size_t length = strlen(word);
    return (size_t)(end - name) >= length && starts_with(end - length, word) ? end - length : NULL;
}

/* Elsewhere, as in std::tuple or std::sort, the same arguments were chosen and tell instances apart. */
static bool is_container(const char *name, const char *bracket) {
    static const char *const containers[] = {"vector",
                                             "deque",
                                             "list",
                                             "forward_list",
                                             "set",
                                             "multiset",
                                             "map",
                                             "multimap",
                                             "unordered_set",
                                             "unordered_multiset",
                                             "unordered_map",
                                             "unordered_multimap",
                                             "priority_queue",
                                             "unique_ptr",
                                             "_Vector_base",
                                             "_Deque_base",
                                             "_List_base",
                                             "_Rb_tree",
                                             "_Hashtable",
                                             "__uniq_ptr_impl",
                                             "__uniq_ptr_data",
                                             "__tree",
                                             "__hash_table"};
    const char *word = bracket;
    while (word > name && (isalnum((uint8_t)word[-1]) || word[-1] == '_'))
        word--;
    const char *scope = word_before(name, word, "std::");
    if (!scope || (scope > name && !strchr("<( ", scope[-1])))
        return false;
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (word_before(name, bracket, containers[i]) == word)
            return true;
    return starts_with(word, "basic_");
}

size_t default_argument_length(const char *name, size_t length) {
    static const char *const of_the_first_argument[] = {", std::char_traits", ", std::less", ", std::hash",
                                                        ", std::equal_to", ", std::default_delete"};
    const char *inner = unclosed_bracket(name, length - 1);
    const char *outer = inner ? unclosed_bracket(name, (size_t)(inner - name)) : NULL;
    if (!outer || !is_container(name, outer))
        return 0;
    const char *start = word_before(name, inner, ", std::allocator");
    size_t type_length = (size_t)(name + length - inner) - strlen("<>");
    bool repeats_first = !strncmp(outer + 1, inner + 1, type_length) && outer[1 + type_length] == ',';
    for (size_t i = 0; !start && repeats_first && i < COUNT_OF(of_the_first_argument); i++)
        start = word_before(name, inner, of_the_first_argument[i]);
    return start ? (size_t)(name + length - start) : 0;
}
