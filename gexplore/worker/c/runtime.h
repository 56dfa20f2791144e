/* What a generated driver needs of the runtime. It includes nothing, so it can follow any code. */
typedef int gexplore_entry(const unsigned char *data, unsigned long size);
extern gexplore_entry *const gexplore_entries[];

/* These read the arguments that `arguments.py` wrote. What they allocate is freed after the call. */
long long gexplore_integer(void);
double gexplore_real(void);
void *gexplore_allocate(unsigned long size);
void gexplore_read(void *into, unsigned long room, unsigned long size);

/* The caller would have to free what the function hands back, so it is no leak. */
void gexplore_hands_back_memory(void);
int gexplore_run_main(int (*program)(int, char **), int takes_file);
