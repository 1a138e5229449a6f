// Stands in the place of BoringSSL's crypto/rand/fork_detect.cc, whose page of
// its own would break up the vault's huge page and slow each gate tenfold.
//
// Zero is BoringSSL's word for a system on which forks go unnoticed. It then
// mixes fresh entropy into every random number, so two workers never share a
// nonce, and nor do two copies of a virtual machine.

#include <crypto/bcm_support.h>

uint64_t bssl::CRYPTO_get_fork_generation() { return 0; }
