// Single-steps a function of the test program through a model of the return
// stack buffer. It shows what the code does, not what a CPU does.

#ifndef MODEL_H
#define MODEL_H

#ifdef __cplusplus
extern "C" {
#endif

// Runs `body` and prints what the model saw. The environment chooses more:
//   ENTRIES=N  the size of the buffer (16)
//   UNWIND=1   walk the stack at every instruction
//   SHADOW=1   emulate a shadow stack
void run_in_model(void (*body)(void));

#ifdef __cplusplus
}
#endif

#endif
