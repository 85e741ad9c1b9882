#include "repl/line_editor.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

constexpr int MAX_HISTORY_ENTRIES = 2000;
constexpr int INPUT_CAPACITY = 4096;
constexpr int INTERRUPT_CHECK_MILLISECONDS = 200;

static struct {
    typeof(el_init) *el_init;
    typeof(el_set) *el_set;
    typeof(el_source) *el_source;
    typeof(el_gets) *el_gets;
    typeof(el_line) *el_line;
    typeof(el_insertstr) *el_insertstr;
    typeof(el_resize) *el_resize;
    typeof(history_init) *history_init;
    typeof(history) *history;
} libedit;

static EditLine *editor;
static History *history_list;
static char *history_file_path;
static line_completer completer;
static const char *current_prompt;
static bool was_interrupted;

/* Input is buffered here, not in libedit, so that line_editor_peek can see past a pasted line. */
static char input[INPUT_CAPACITY];
static size_t input_size;

static bool wait_for_input(int timeout_milliseconds) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout_milliseconds) >
           0;
}

static bool fill_input_buffer() {
    ssize_t size = read(STDIN_FILENO, input + input_size, sizeof input - input_size);
    input_size += size > 0 ? (size_t)size : 0;
    return size > 0 || (size < 0 && errno == EINTR);
}

static int read_character(EditLine *unused, wchar_t *character) {
    (void)unused;
    for (;;) {
        if (interrupt_consume()) {
            was_interrupted = true;
            input_size = 0;
            return 0;
        }
        size_t size = mbrtowc(character, input, input_size, &(mbstate_t){});
        if (size == (size_t)-2) {
            if (wait_for_input(INTERRUPT_CHECK_MILLISECONDS) && !fill_input_buffer())
                return 0;
            continue;
        }
        bool is_valid = size != (size_t)-1;
        size = is_valid ? MAX_OF(size, 1) : 1;
        input_size -= size;
        memmove(input, input + size, input_size);
        if (is_valid)
            return 1;
    }
}

static const char *get_prompt(EditLine *unused) {
    (void)unused;
    return current_prompt;
}

/* A tab in pasted text is indentation. */
static unsigned char handle_tab(EditLine *unused, int key) {
    (void)unused, (void)key;
    const LineInfo *line = libedit.el_line(editor);
    size_t size = (size_t)(line->cursor - line->buffer);
    if (strspn(line->buffer, " ") >= size) {
        line_editor_insert("  ");
        return CC_REFRESH;
    }
    return completer(line->buffer, size) ? CC_REDISPLAY : CC_REFRESH;
}

static bool load_libedit() {
    void *library = dlopen("libedit.so.2", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) (libedit.name = dlsym(library, #name))
    bool found = library && FIND(el_init) && FIND(el_set) && FIND(el_source) && FIND(el_gets) &&
                 FIND(el_line) && FIND(el_insertstr) && FIND(el_resize) && FIND(history_init) &&
                 FIND(history);
#undef FIND
    return found ||
           error_set(ERROR_IO, "the REPL needs libedit (Debian's libedit2): %s", dlerror());
}

bool line_editor_open(const char *history_path, line_completer complete) {
    if (!load_libedit())
        return false;
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    editor = libedit.el_init("sinter", stdin, stdout, stderr);
    history_list = libedit.history_init();
    if (!editor || !history_list)
        return error_set(ERROR_IO, "libedit could not start");
    completer = complete;

    HistEvent event;
    libedit.history(history_list, &event, H_SETSIZE, MAX_HISTORY_ENTRIES);
    libedit.history(history_list, &event, H_SETUNIQUE, 1);
    if (history_path) {
        history_file_path = memory_format("%s", history_path);
        libedit.history(history_list, &event, H_LOAD, history_file_path);
    }
    libedit.el_set(editor, EL_EDITOR, "emacs");
    libedit.el_set(editor, EL_PROMPT, get_prompt);
    libedit.el_set(editor, EL_HIST, libedit.history, history_list);
    libedit.el_set(editor, EL_GETCFN, read_character);
    libedit.el_set(editor, EL_ADDFN, "sinter-complete", "Complete a name or a path", handle_tab);
    libedit.el_set(editor, EL_BIND, "^I", "sinter-complete", nullptr);
    libedit.el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    libedit.el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    libedit.el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
    libedit.el_source(editor, nullptr);
    return true;
}

line_editor_status line_editor_read(const char *prompt, const char **line) {
    int count = 0;
    current_prompt = prompt;
    was_interrupted = false;
    libedit.el_resize(editor);
    *line = libedit.el_gets(editor, &count);
    if (was_interrupted)
        return LINE_INTERRUPTED;
    return *line && count > 0 ? LINE_READ : LINE_END_OF_INPUT;
}

char line_editor_peek() {
    for (size_t i = 0; i < input_size; i++)
        if (input[i] != ' ' && input[i] != '\t')
            return input[i];
    return 0;
}

void line_editor_insert(const char *text) {
    libedit.el_insertstr(editor, text);
}

void line_editor_add_history(const char *entry) {
    HistEvent event;
    libedit.history(history_list, &event, H_ENTER, entry);
    if (history_file_path)
        libedit.history(history_list, &event, H_SAVE, history_file_path);
}
