/* The inline half of the counts runtime, for C and C++. counts.rs is its twin. */
#ifndef __ASSEMBLER__
#pragma GCC system_header
#ifdef __cplusplus
extern "C" {
#endif

/* A class has the entries whose trip counts have the same highest bit. */
struct looplens_class { unsigned long entries, iterations; };
struct looplens_site { unsigned long entries, due; struct looplens_class classes[64]; };
extern struct looplens_site looplens_sites[];
unsigned long looplens_begin(unsigned long site) __attribute__((nothrow, leaf, cold));
unsigned long looplens_mark(unsigned long site) __attribute__((nothrow, leaf, cold));
void looplens_end(unsigned long site, unsigned long trips) __attribute__((nothrow, leaf, cold));

/* `next` is the iteration that wants a mark, or 0 if the entry is not timed. */
struct looplens_entry { unsigned long site, trips, next; };

static __inline__ __attribute__((always_inline)) struct looplens_entry looplens_enter(unsigned long site) {
    struct looplens_entry entry = {site, 0, 0};
    if (__builtin_expect(++looplens_sites[site].entries > looplens_sites[site].due, 0))
        entry.next = looplens_begin(site);
    return entry;
}

static __inline__ __attribute__((always_inline)) void looplens_iterate(struct looplens_entry *entry) {
    if (__builtin_expect(++entry->trips == entry->next, 0))
        entry->next = looplens_mark(entry->site);
}

static __inline__ __attribute__((always_inline)) void looplens_leave(struct looplens_entry *entry) {
    struct looplens_class *own = &looplens_sites[entry->site].classes[63 - __builtin_clzl(entry->trips | 1)];
    own->entries++;
    own->iterations += entry->trips;
    if (__builtin_expect(entry->next != 0, 0))
        looplens_end(entry->site, entry->trips);
}

#ifdef __cplusplus
}
#endif
#endif
