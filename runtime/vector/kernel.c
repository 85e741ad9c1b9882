#include "vector/kernel.h"

bool kernel_add(kernel *self, uint32_t input, const batch *records) {
    return records->count == 0 || self->methods->add(self, input, records);
}

bool kernel_finish(kernel *self) {
    return !self->methods->finish || self->methods->finish(self);
}

bool kernel_next(kernel *self, const batch **records) {
    *records = nullptr;
    return !self->methods->next || self->methods->next(self, records);
}

void kernel_locate(kernel *self, uint32_t row, byte_buffer *location) {
    if (self->methods->locate)
        self->methods->locate(self, row, location);
}

void kernel_destroy(kernel *self) {
    if (self)
        self->methods->destroy(self);
}
