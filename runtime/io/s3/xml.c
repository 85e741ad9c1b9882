#include "io/s3/xml.h"

#include "base/memory.h"
#include "io/s3/libraries.h"
#include "text/trim.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_DEPTH = 32;

typedef struct tree_builder {
    XML_Parser parser;
    int depth; /* number of open elements; those beyond MAX_DEPTH are dropped */
    s3_xml_element *open_elements[MAX_DEPTH];
    s3_xml_element **next_link[MAX_DEPTH + 1]; /* receives the next element at each depth */
} tree_builder;

static void start_element(void *context, const char *name,
                          [[maybe_unused]] const char **attributes) {
    tree_builder *builder = context;
    int depth = builder->depth++;
    if (depth >= MAX_DEPTH)
        return;
    s3_xml_element *element = NEW(s3_xml_element);
    element->name = memory_format("%s", name);
    *builder->next_link[depth] = element;
    builder->next_link[depth] = &element->next_sibling;
    builder->next_link[depth + 1] = &element->first_child;
    builder->open_elements[depth] = element;
}

static void end_element(void *context, [[maybe_unused]] const char *name) {
    tree_builder *builder = context;
    if (--builder->depth < MAX_DEPTH)
        byte_buffer_append(&builder->open_elements[builder->depth]->text, "", 1);
}

static void append_text(void *context, const char *text, int size) {
    tree_builder *builder = context;
    if (builder->depth <= MAX_DEPTH)
        byte_buffer_append(&builder->open_elements[builder->depth - 1]->text, text, (size_t)size);
}

/* S3 sends no DTD, and one could define entities that expand to any size. */
static void reject_doctype(void *context, const char *, const char *, const char *, int) {
    s3_libraries.XML_StopParser(((tree_builder *)context)->parser, XML_FALSE);
}

s3_xml_element *s3_xml_parse(slice text) {
    text = trim_whitespace(text); /* keep-alive spaces may precede the XML declaration */
    s3_xml_element *root = nullptr;
    XML_Parser parser = s3_libraries.XML_ParserCreate(nullptr);
    if (!parser)
        return nullptr;
    tree_builder builder = {.parser = parser, .next_link = {&root}};
    s3_libraries.XML_SetUserData(parser, &builder);
    s3_libraries.XML_SetElementHandler(parser, start_element, end_element);
    s3_libraries.XML_SetCharacterDataHandler(parser, append_text);
    s3_libraries.XML_SetStartDoctypeDeclHandler(parser, reject_doctype);
    if (s3_libraries.XML_Parse(parser, text.data, (int)text.size, XML_TRUE) != XML_STATUS_OK) {
        s3_xml_free(root);
        root = nullptr;
    }
    s3_libraries.XML_ParserFree(parser);
    return root;
}

void s3_xml_free(s3_xml_element *root) {
    for (s3_xml_element *element = root, *next; element; element = next) {
        next = element->next_sibling;
        s3_xml_free(element->first_child);
        free(element->name);
        byte_buffer_free(&element->text);
        free(element);
    }
}

bool s3_xml_has_name(const s3_xml_element *element, const char *name) {
    return element && strcmp(element->name, name) == 0;
}

const char *s3_xml_get_text(const s3_xml_element *parent, const char *name) {
    const s3_xml_element *child = parent ? parent->first_child : nullptr;
    while (child && !s3_xml_has_name(child, name))
        child = child->next_sibling;
    return child ? child->text.data : nullptr;
}

bool s3_xml_text_equals(const s3_xml_element *parent, const char *name, const char *text) {
    const char *actual = s3_xml_get_text(parent, name);
    return actual && strcmp(actual, text) == 0;
}
