// usage: api CHECK KEY...
// What a program can ask of the provider, and the openssl command does not.

#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>
#include <openssl/store.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(Condition)                                                       \
  ((Condition)                                                                 \
       ? (void)0                                                               \
       : (ERR_print_errors_fp(stderr),                                         \
          fprintf(stderr, "line %d: %s\n", __LINE__, #Condition), exit(1)))

typedef struct {
  unsigned char Bytes[512];
  size_t Size;
} Signature;

static const unsigned char Message[] = "message";

static EVP_PKEY *load(const char *Path) {
  BIO *File = BIO_new_file(Path, "r");
  CHECK(File);
  EVP_PKEY *Key = PEM_read_bio_PrivateKey(File, NULL, NULL, NULL);
  BIO_free(File);
  return Key;
}

static EVP_PKEY *loadURI(const char *URI, OSSL_LIB_CTX *Library) {
  OSSL_STORE_CTX *Store =
      OSSL_STORE_open_ex(URI, Library, NULL, NULL, NULL, NULL, NULL, NULL);
  CHECK(Store && !OSSL_STORE_eof(Store));
  OSSL_STORE_INFO *Found = OSSL_STORE_load(Store);
  EVP_PKEY *Key = Found ? OSSL_STORE_INFO_get1_PKEY(Found) : NULL;
  OSSL_STORE_INFO_free(Found);
  CHECK(!OSSL_STORE_load(Store) && OSSL_STORE_eof(Store));
  CHECK(OSSL_STORE_close(Store));
  return Key;
}

/// Whether the first error is for \p Reason. Empties the queue.
static int failedFor(const char *Reason) {
  const char *Text = ERR_reason_error_string(ERR_peek_error());
  if (!Text || strcmp(Text, Reason) != 0)
    return 0;
  ERR_clear_error();
  return 1;
}

static int sign(EVP_PKEY *Key, Signature *Made) {
  EVP_MD_CTX *Context = EVP_MD_CTX_new();
  Made->Size = sizeof Made->Bytes;
  int IsSigned = EVP_DigestSignInit(Context, NULL, NULL, NULL, Key) > 0 &&
                 EVP_DigestSign(Context, Made->Bytes, &Made->Size, Message,
                                sizeof Message) > 0;
  EVP_MD_CTX_free(Context);
  return IsSigned;
}

/// With an ordinary copy of the public key, which the provider has no part in.
static int verifies(EVP_PKEY *Key, const Signature *Made) {
  unsigned char DER[1024], *End = DER;
  const unsigned char *Start = DER;
  EVP_PKEY *Public = d2i_PUBKEY(NULL, &Start, i2d_PUBKEY(Key, &End));
  CHECK(Public && EVP_PKEY_eq(Public, Key) == 1 &&
        EVP_PKEY_eq(Key, Public) == 1);
  CHECK(!strcmp(OSSL_PROVIDER_get0_name(EVP_PKEY_get0_provider(Public)),
                "default"));
  EVP_MD_CTX *Context = EVP_MD_CTX_new();
  int IsRight = EVP_DigestVerifyInit(Context, NULL, NULL, NULL, Public) > 0 &&
                EVP_DigestVerify(Context, Made->Bytes, Made->Size, Message,
                                 sizeof Message) == 1;
  EVP_MD_CTX_free(Context);
  EVP_PKEY_free(Public);
  return IsRight;
}

static int works(EVP_PKEY *Key) {
  Signature Made;
  return Key && sign(Key, &Made) && verifies(Key, &Made);
}

static void checkKeyManagement(EVP_PKEY *Key) {
  EVP_PKEY *Copy = EVP_PKEY_dup(Key);
  CHECK(works(Copy) && EVP_PKEY_eq(Key, Copy) == 1);
  EVP_PKEY_free(Copy);
  CHECK(works(Key) && EVP_PKEY_can_sign(Key) && !ERR_peek_error());
  CHECK(EVP_PKEY_get_security_bits(Key) >= 112 &&
        EVP_PKEY_gettable_params(Key));
  OSSL_PARAM *Parts = NULL;
  CHECK(!EVP_PKEY_todata(Key, EVP_PKEY_KEYPAIR, &Parts));
  CHECK(failedFor("a private key cannot leave the vault"));
  BIGNUM *Number = NULL;
  size_t Size;
  CHECK(!EVP_PKEY_get_bn_param(Key, OSSL_PKEY_PARAM_PRIV_KEY, &Number));
  CHECK(!EVP_PKEY_get_bn_param(Key, OSSL_PKEY_PARAM_RSA_D, &Number));
  CHECK(!EVP_PKEY_get_raw_private_key(Key, NULL, &Size));
  CHECK(!EVP_PKEY_set1_encoded_public_key(Key, Message, sizeof Message));
  ERR_clear_error();
}

static void checkSigning(EVP_PKEY *Key) {
  EVP_MD_CTX *Context = EVP_MD_CTX_new(), *Copy = EVP_MD_CTX_new();
  Signature Made = {0};
  CHECK(EVP_DigestSignInit(Context, NULL, NULL, NULL, Key) > 0);
  CHECK(EVP_DigestSign(Context, NULL, &Made.Size, Message, sizeof Message));
  CHECK(Made.Size == (size_t)EVP_PKEY_get_size(Key));
  CHECK(EVP_MD_CTX_copy_ex(Copy, Context));
  CHECK(!EVP_DigestSign(Copy, Made.Bytes, &(size_t){8}, Message, 1));
  CHECK(failedFor("bad argument") && !Made.Bytes[0]);
  CHECK(EVP_DigestSign(Context, Made.Bytes, &Made.Size, Message,
                       sizeof Message) &&
        verifies(Key, &Made));

  // Starting again keeps the key, and a copy goes on from where it was made.
  CHECK(EVP_DigestSignInit(Context, NULL, NULL, NULL, NULL) > 0);
  Made.Size = sizeof Made.Bytes;
  if (EVP_PKEY_is_a(Key, "ED25519")) {
    CHECK(EVP_DigestSign(Context, Made.Bytes, &Made.Size, Message,
                         sizeof Message));
    CHECK(EVP_DigestSignInit(Copy, NULL, EVP_sha256(), NULL, Key) <= 0);
  } else {
    CHECK(EVP_DigestSignUpdate(Context, Message, 3) && EVP_MD_CTX_reset(Copy));
    CHECK(EVP_MD_CTX_copy_ex(Copy, Context) && EVP_MD_CTX_reset(Context));
    CHECK(EVP_DigestSignUpdate(Copy, Message + 3, sizeof Message - 3));
    CHECK(EVP_PKEY_CTX_set_signature_md(EVP_MD_CTX_get_pkey_ctx(Copy),
                                        EVP_sha512()) <= 0);
    CHECK(EVP_DigestSignFinal(Copy, Made.Bytes, &Made.Size));
  }
  CHECK(failedFor("bad argument") && verifies(Key, &Made));

  const OSSL_PARAM Deterministic[] = {OSSL_PARAM_uint("nonce-type", &(int){1}),
                                      OSSL_PARAM_END};
  CHECK(EVP_MD_CTX_reset(Context));
  CHECK(EVP_DigestSignInit_ex(Context, NULL, NULL, NULL, NULL, Key,
                              Deterministic) <= 0);
  CHECK(failedFor("unsupported operation"));
  EVP_MD_CTX_free(Context);
  EVP_MD_CTX_free(Copy);
}

static int decodes(const char *Path, const char *Type, int Selection) {
  EVP_PKEY *Key = NULL;
  OSSL_DECODER_CTX *Decoder = OSSL_DECODER_CTX_new_for_pkey(
      &Key, "PEM", NULL, Type, Selection, NULL, NULL);
  BIO *File = BIO_new_file(Path, "r");
  int IsDecoded = OSSL_DECODER_from_bio(Decoder, File);
  BIO_free(File);
  OSSL_DECODER_CTX_free(Decoder);
  EVP_PKEY_free(Key);
  ERR_clear_error();
  return IsDecoded;
}

static void checkManual(const char *Path) {
  EVP_PKEY *Key = load(Path);
  CHECK(Key && !ERR_peek_error());
  checkKeyManagement(Key);
  checkSigning(Key);
  const char *Type = EVP_PKEY_get0_type_name(Key);
  CHECK(decodes(Path, Type, EVP_PKEY_KEYPAIR) && decodes(Path, NULL, 0));
  CHECK(!decodes(Path, EVP_PKEY_is_a(Key, "RSA") ? "EC" : "RSA", 0));
  CHECK(!decodes(Path, Type, EVP_PKEY_PUBLIC_KEY));
  // Another library context shares the vault, and leaves it as it was.
  for (int N = 0; N != 3; ++N) {
    OSSL_LIB_CTX *Library = OSSL_LIB_CTX_new();
    CHECK(OSSL_LIB_CTX_load_config(Library, getenv("OPENSSL_CONF")));
    EVP_PKEY *Other = loadURI(Path, Library);
    CHECK(Other);
    EVP_PKEY_free(Other);
    OSSL_LIB_CTX_free(Library);
  }
  CHECK(works(Key));
  EVP_PKEY_free(Key);
}

/// Two signatures with one nonce would give the key away.
static void checkFork(const char *Path) {
  EVP_PKEY *Key = load(Path);
  Signature *Made = mmap(NULL, 2 * sizeof *Made, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(works(Key));
  for (int N = 0, Status; N != 2; ++N) {
    if (!fork())
      _exit(!sign(Key, Made + N));
    CHECK(wait(&Status) > 0 && !Status && verifies(Key, Made + N));
  }
  CHECK(memcmp(Made[0].Bytes, Made[1].Bytes, 32) != 0);
}

/// Each file that is cut short or has a byte changed is refused, or is a key.
static void checkDamage(const char *Path) {
  unsigned char *DER = NULL;
  int Size = i2d_PrivateKey(load(Path), &DER), Refused = 0;
  for (int N = 0; N != 2 * Size; ++N) {
    FILE *File = fopen("damaged", "w");
    int At = N / 2, IsCut = N % 2;
    DER[At] ^= 1 << At % 8;
    CHECK(File && fwrite(DER, IsCut ? At : Size, 1, File) <= 1);
    CHECK(!fclose(File));
    DER[At] ^= 1 << At % 8;
    EVP_PKEY *Key = loadURI("fenceline:damaged", NULL);
    CHECK(Key ? !IsCut && works(Key)
              : !strcmp(ERR_lib_error_string(ERR_peek_error()), "fenceline"));
    Refused += !Key;
    EVP_PKEY_free(Key);
    ERR_clear_error();
  }
  CHECK(Refused > Size);
}

static long Blocks;

static void *countedAlloc(size_t Size, const char *File, int Line) {
  ++Blocks;
  return malloc(Size);
}

static void *countedRealloc(void *Old, size_t Size, const char *File,
                            int Line) {
  Blocks += !Old - !Size;
  return realloc(Old, Size);
}

static void countedFree(void *Block, const char *File, int Line) {
  Blocks -= !!Block;
  free(Block);
}

/// checkFull() looks for leaks in the vault, and this for those outside.
static void checkLeaks(const char *Path) {
  enum { WarmUp = 3, Rounds = 100 };
  static int IsCounting;
  CHECK(IsCounting++ ||
        CRYPTO_set_mem_functions(countedAlloc, countedRealloc, countedFree));
  long Before = 0;
  for (int N = -WarmUp; N != Rounds; ++N) {
    Before = N ? Before : Blocks;
    EVP_PKEY *Key = load(Path);
    CHECK(works(Key));
    EVP_PKEY_free(Key);
  }
  CHECK(Before && Blocks == Before);
}

/// How many keys fit depends a little on the order in which others were freed.
enum { Slack = 40 };

static int fill(const char *Path) {
  enum { Most = 2000 };
  static EVP_PKEY *Keys[Most];
  int Count = 0;
  while ((Keys[Count] = load(Path)))
    CHECK(++Count != Most);
  CHECK(failedFor("the vault is full"));
  CHECK(works(Keys[0]) && works(Keys[Count - 1]));
  for (int N = 0; N != Count; ++N)
    EVP_PKEY_free(Keys[N]);
  return Count;
}

static void checkFull(const char *Path) {
  int Count = fill(Path);
  CHECK(fill(Path) > Count - Slack);
  printf("%d keys\n", Count);
}

static pthread_barrier_t Barrier;

static void *keepCompany(void *Unused) {
  pthread_barrier_wait(&Barrier);
  return Unused;
}

/// With no protection keys. A key that is freed meanwhile is wiped later.
static void checkCompany(const char *Path) {
  enum { Many = 150 };
  int Room = fill(Path);
  EVP_PKEY *Key = load(Path), *Spares[Many];
  for (int N = 0; N != Many; ++N)
    Spares[N] = load(Path);
  pthread_t Thread;
  pthread_barrier_init(&Barrier, NULL, 2);
  CHECK(!pthread_create(&Thread, NULL, keepCompany, NULL));
  const char *Detail;
  CHECK(!works(Key) && ERR_peek_error_data(&Detail, NULL));
  CHECK(strstr(Detail, "threads") && failedFor("the vault cannot be opened"));
  CHECK(!load(Path) && failedFor("the vault cannot be opened"));
  for (int N = 0; N != Many; ++N)
    EVP_PKEY_free(Spares[N]);
  pthread_barrier_wait(&Barrier);
  CHECK(!pthread_join(Thread, NULL) && works(Key));
  EVP_PKEY_free(Key);
  CHECK(fill(Path) > Room - Slack);

  // A thread that has signed may end beside another.
  CHECK(!pthread_create(&Thread, NULL, (void *(*)(void *))sleep, (void *)1));
  pthread_exit(NULL);
}

static void *signOften(void *Key) {
  Signature Made;
  pthread_barrier_wait(&Barrier);
  for (int N = 0; N != 4; ++N)
    CHECK(sign(Key, &Made));
  return NULL;
}

/// What is freed in the vault is wiped, so this tells how much of it is in use.
static long countNonzeroBytesInVault(void) {
  enum { StackSize = 64 << 10 };
  static char Copy[2 << 20];
  FILE *Mappings = fopen("/proc/self/smaps", "r"),
       *Memory = fopen("/proc/self/mem", "r");
  char Line[512], *Rest;
  long Count = 0, Start = 0, Size = 0;
  while (fgets(Line, sizeof Line, Mappings)) {
    long Number = strtol(Line, &Rest, 16);
    if (*Rest == '-') {
      Start = Number;
      Size = strtol(Rest + 1, NULL, 16) - Start;
    } else if (Size > StackSize && strstr(Line, "ProtectionKey:") &&
               !strstr(Line, " 0")) {
      CHECK(Size <= (long)sizeof Copy &&
            pread(fileno(Memory), Copy, Size, Start) == Size);
      for (long At = 0; At != Size; ++At)
        Count += Copy[At] != 0;
    }
  }
  CHECK(Count && !fclose(Mappings) && !fclose(Memory));
  return Count;
}

/// Each thread has a state for its random numbers, of some 300 bytes.
static void checkThreads(const char *Path) {
  enum { Threads = 64, Rounds = 4 };
  EVP_PKEY *Key = load(Path);
  pthread_t All[Threads];
  long Before = 0;
  pthread_barrier_init(&Barrier, NULL, Threads);
  for (int Round = 0; Round != Rounds; ++Round) {
    for (int N = 0; N != Threads; ++N)
      CHECK(!pthread_create(All + N, NULL, signOften, Key));
    for (int N = 0; N != Threads; ++N)
      CHECK(!pthread_join(All[N], NULL));
    Before = Before ?: countNonzeroBytesInVault();
  }
  CHECK(countNonzeroBytesInVault() < Before + Threads * 100L && works(Key));
  puts("threads: 64 sign at once, again and again, with no growth");
}

int main(int Count, char **Arguments) {
  static const struct {
    const char *Name;
    void (*Run)(const char *);
  } Checks[] = {{"manual", checkManual},   {"fork", checkFork},
                {"damage", checkDamage},   {"full", checkFull},
                {"company", checkCompany}, {"leaks", checkLeaks},
                {"threads", checkThreads}};
  int Done = 0;
  for (size_t Which = 0; Which != sizeof Checks / sizeof *Checks; ++Which)
    for (int N = 2; N < Count && !strcmp(Arguments[1], Checks[Which].Name); ++N)
      Checks[Which].Run(Arguments[N]), ++Done;
  return !Done;
}
