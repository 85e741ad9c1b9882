/* Parses an S3 response into a tree of elements, with expat. Attributes are ignored. */
#pragma once

#include "base/bytes.h"

typedef struct s3_xml_element {
    char *name;
    byte_buffer text; /* zero-terminated */
    struct s3_xml_element *first_child;
    struct s3_xml_element *next_sibling;
} s3_xml_element;

/* Returns the root element, or nullptr unless `text` is one complete, well-formed document. Sets no
 * error. Requires s3_libraries_load. */
NODISCARD s3_xml_element *s3_xml_parse(slice text);
void s3_xml_free(s3_xml_element *root);

/* The functions below accept nullptr for an element. */

bool s3_xml_has_name(const s3_xml_element *element, const char *name);

/* Returns the text of the first child called `name`, or nullptr. `parent` owns it. */
const char *s3_xml_get_text(const s3_xml_element *parent, const char *name);

bool s3_xml_text_equals(const s3_xml_element *parent, const char *name, const char *text);
