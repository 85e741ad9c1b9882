#include "base/terminal.h"

#include <locale.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

static bool is_status_visible;

bool terminal_is_attached(int descriptor) {
    return isatty(descriptor);
}

void terminal_show_status(const char *line) {
    (void)fflush(stdout);
    (void)fprintf(stderr, "\r%s\033[K", line);
    is_status_visible = true;
}

void terminal_erase_status() {
    if (is_status_visible)
        (void)fputs("\r\033[K", stderr);
    is_status_visible = false;
}

uint32_t terminal_get_width(int descriptor) {
    struct winsize size;
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

int terminal_measure_character(const char *text, size_t size, uint32_t *character_size) {
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    locale_t previous_locale = uselocale(utf8);
    wchar_t character;
    size_t length = mbrtowc(&character, text, size, &(mbstate_t){});
    bool is_valid = length > 0 && length <= size;
    int width = is_valid ? wcwidth(character) : -1;
    uselocale(previous_locale);
    *character_size = is_valid ? (uint32_t)length : 1;
    return width;
}
