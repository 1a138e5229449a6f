// usage: signers KEY REFERENCE OTHER-CORE
//
// Signs what TLS 1.3 signs, with one key, in each way of keeping it. They take
// turns, and each line gives a round's microseconds of wall time per signature.
// SoftHSM is called directly, with no engine between. It has the key on its
// token, as a server would, and also in memory, which spares it the decrypting.
// The other process is sent the bare message.

#define _GNU_SOURCE
#define CRYPTOKI_COMPAT
#include "require.h"
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <p11-kit/pkcs11.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { Rounds = 101, SignaturesInTurn = 20, Room = 512 };
enum {
  Ordinary,
  Again,
  Provider,
  OnToken,
  InMemory,
  OtherCore,
  SameCore,
  Ways
};
static const char *const Names[Ways] = {"OpenSSL",
                                        "OpenSSL again",
                                        "provider",
                                        "SoftHSM, on its token",
                                        "SoftHSM, in memory",
                                        "process on another core",
                                        "process on this core"};

static unsigned char Message[146];
static EVP_PKEY *Key, *InVault;
static int Type, Sockets[Ways];
static CK_SESSION_HANDLE Session;
static CK_OBJECT_HANDLE Objects[Ways];

static EVP_PKEY *readKey(const char *Path) {
  FILE *File = fopen(Path, "r");
  REQUIRE(File);
  EVP_PKEY *Read = PEM_read_PrivateKey(File, NULL, NULL, NULL);
  REQUIRE(Read && !fclose(File));
  return Read;
}

static EVP_MD_CTX *begin(EVP_PKEY *With, typeof(EVP_DigestSignInit_ex) Init) {
  EVP_MD_CTX *Context = EVP_MD_CTX_new();
  EVP_PKEY_CTX *Settings;
  REQUIRE(Init(Context, &Settings, Type == EVP_PKEY_ED25519 ? NULL : "SHA256",
               NULL, NULL, With, NULL));
  if (Type == EVP_PKEY_RSA)
    REQUIRE(EVP_PKEY_CTX_set_rsa_padding(Settings, RSA_PKCS1_PSS_PADDING) > 0 &&
            EVP_PKEY_CTX_set_rsa_pss_saltlen(Settings, 32) > 0);
  return Context;
}

static size_t signWithOpenSSL(EVP_PKEY *With, unsigned char *Signature) {
  EVP_MD_CTX *Context = begin(With, EVP_DigestSignInit_ex);
  size_t Size = Room;
  REQUIRE(EVP_DigestSign(Context, Signature, &Size, Message, sizeof Message));
  EVP_MD_CTX_free(Context);
  return Size;
}

static int startProcess(int Core) {
  int Ends[2];
  REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, Ends));
  pid_t Child = fork();
  REQUIRE(Child >= 0);
  if (Child)
    return Ends[0];
  cpu_set_t Cores;
  CPU_ZERO(&Cores);
  CPU_SET(Core, &Cores);
  REQUIRE(!sched_setaffinity(0, sizeof Cores, &Cores));
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  unsigned char Signature[Room];
  while (read(Ends[1], Message, sizeof Message) > 0)
    REQUIRE(write(Ends[1], Signature, signWithOpenSSL(Key, Signature)) > 0);
  _exit(0);
}

static size_t signInProcess(int Socket, unsigned char *Signature) {
  REQUIRE(write(Socket, Message, sizeof Message) > 0);
  return read(Socket, Signature, Room);
}

static CK_ATTRIBUTE numberOfKey(CK_ATTRIBUTE_TYPE As, const char *Name) {
  BIGNUM *Number = NULL;
  unsigned char *Bytes = malloc(Room);
  REQUIRE(Bytes && EVP_PKEY_get_bn_param(Key, Name, &Number));
  return (CK_ATTRIBUTE){As, Bytes, BN_bn2bin(Number, Bytes)};
}

static void openSession(void) {
  CK_UTF8CHAR PIN[] = "1234", Label[32];
  CK_SLOT_ID Slot;
  CK_ULONG Count = 1;
  memset(Label, ' ', sizeof Label);
  REQUIRE(!C_Initialize(NULL) && !C_GetSlotList(CK_FALSE, NULL, &Count) &&
          Count == 1 && !C_GetSlotList(CK_FALSE, &Slot, &Count));
  REQUIRE(!C_InitToken(Slot, PIN, 4, Label));
  REQUIRE(!C_OpenSession(Slot, CKF_SERIAL_SESSION | CKF_RW_SESSION, NULL, NULL,
                         &Session));
  REQUIRE(!C_Login(Session, CKU_SO, PIN, 4) && !C_InitPIN(Session, PIN, 4));
  REQUIRE(!C_Logout(Session) && !C_Login(Session, CKU_USER, PIN, 4));
}

static void giveKeyToSoftHSM(int Way) {
  static unsigned char P256[] = {6, 8, 0x2a, 0x86, 0x48, 0xce, 0x3d, 3, 1, 7},
                       Ed25519[] = {6, 3, 0x2b, 0x65, 0x70}, Seed[32];
  CK_OBJECT_CLASS Class = CKO_PRIVATE_KEY;
  CK_KEY_TYPE Kind = Type == EVP_PKEY_RSA  ? CKK_RSA
                     : Type == EVP_PKEY_EC ? CKK_EC
                                           : CKK_EC_EDWARDS;
  CK_BBOOL Yes = CK_TRUE, IsKept = Way == OnToken;
  CK_ATTRIBUTE Fields[13] = {{CKA_CLASS, &Class, sizeof Class},
                             {CKA_KEY_TYPE, &Kind, sizeof Kind},
                             {CKA_SIGN, &Yes, 1},
                             {CKA_TOKEN, &IsKept, 1},
                             {CKA_PRIVATE, &IsKept, 1}},
               *Next = Fields + 5;
  if (Type == EVP_PKEY_RSA) {
    *Next++ = numberOfKey(CKA_MODULUS, OSSL_PKEY_PARAM_RSA_N);
    *Next++ = numberOfKey(CKA_PUBLIC_EXPONENT, OSSL_PKEY_PARAM_RSA_E);
    *Next++ = numberOfKey(CKA_PRIVATE_EXPONENT, OSSL_PKEY_PARAM_RSA_D);
    *Next++ = numberOfKey(CKA_PRIME_1, OSSL_PKEY_PARAM_RSA_FACTOR1);
    *Next++ = numberOfKey(CKA_PRIME_2, OSSL_PKEY_PARAM_RSA_FACTOR2);
    *Next++ = numberOfKey(CKA_EXPONENT_1, OSSL_PKEY_PARAM_RSA_EXPONENT1);
    *Next++ = numberOfKey(CKA_EXPONENT_2, OSSL_PKEY_PARAM_RSA_EXPONENT2);
    *Next++ = numberOfKey(CKA_COEFFICIENT, OSSL_PKEY_PARAM_RSA_COEFFICIENT1);
  } else if (Type == EVP_PKEY_EC) {
    *Next++ = (CK_ATTRIBUTE){CKA_EC_PARAMS, P256, sizeof P256};
    *Next++ = numberOfKey(CKA_VALUE, OSSL_PKEY_PARAM_PRIV_KEY);
  } else {
    REQUIRE(EVP_PKEY_get_raw_private_key(Key, Seed, &(size_t){sizeof Seed}));
    *Next++ = (CK_ATTRIBUTE){CKA_EC_PARAMS, Ed25519, sizeof Ed25519};
    *Next++ = (CK_ATTRIBUTE){CKA_VALUE, Seed, sizeof Seed};
  }
  REQUIRE(!C_CreateObject(Session, Fields, Next - Fields, Objects + Way));
}

static size_t signInSoftHSM(CK_OBJECT_HANDLE Object, unsigned char *Signature) {
  CK_RSA_PKCS_PSS_PARAMS PSS = {CKM_SHA256, CKG_MGF1_SHA256, 32};
  CK_MECHANISM How = {Type == EVP_PKEY_EC ? CKM_ECDSA : CKM_EDDSA, NULL, 0};
  if (Type == EVP_PKEY_RSA)
    How = (CK_MECHANISM){CKM_SHA256_RSA_PKCS_PSS, &PSS, sizeof PSS};
  unsigned char Digest[32];
  CK_ULONG Size = Room;
  REQUIRE(!C_SignInit(Session, &How, Object));
  if (Type != EVP_PKEY_EC) {
    REQUIRE(!C_Sign(Session, Message, sizeof Message, Signature, &Size));
    return Size;
  }
  SHA256(Message, sizeof Message, Digest);
  REQUIRE(!C_Sign(Session, Digest, sizeof Digest, Signature, &Size));
  // PKCS #11 gives two bare numbers, and TLS takes DER.
  ECDSA_SIG *Pair = ECDSA_SIG_new();
  REQUIRE(Pair && ECDSA_SIG_set0(Pair, BN_bin2bn(Signature, 32, NULL),
                                 BN_bin2bn(Signature + 32, 32, NULL)));
  Size = i2d_ECDSA_SIG(Pair, &Signature);
  ECDSA_SIG_free(Pair);
  return Size;
}

static size_t sign(int Way, unsigned char *Signature) {
  return Way >= OtherCore ? signInProcess(Sockets[Way], Signature)
         : Way >= OnToken
             ? signInSoftHSM(Objects[Way], Signature)
             : signWithOpenSSL(Way == Provider ? InVault : Key, Signature);
}

static double now(void) {
  struct timespec Time;
  clock_gettime(CLOCK_MONOTONIC, &Time);
  return Time.tv_sec * 1e6 + Time.tv_nsec / 1e3;
}

/// The turn's first signature warms the caches, and its last is verified.
static double timeTurn(int Way) {
  unsigned char Signature[Room];
  size_t Size = sign(Way, Signature);
  double Start = now();
  for (int N = 0; N != SignaturesInTurn; ++N)
    Size = sign(Way, Signature);
  double Time = (now() - Start) / SignaturesInTurn;
  EVP_MD_CTX *Context = begin(Key, EVP_DigestVerifyInit_ex);
  REQUIRE(EVP_DigestVerify(Context, Signature, Size, Message, sizeof Message) ==
          1);
  EVP_MD_CTX_free(Context);
  return Time;
}

int main(int Count, char **Arguments) {
  REQUIRE(Count == 4);
  Key = readKey(Arguments[1]);
  Type = EVP_PKEY_get_base_id(Key);
  Sockets[SameCore] = startProcess(sched_getcpu());
  Sockets[OtherCore] = startProcess((int)strtol(Arguments[3], NULL, 10));
  InVault = readKey(Arguments[2]);
  openSession();
  giveKeyToSoftHSM(OnToken);
  giveKeyToSoftHSM(InMemory);
  for (int Way = 0; Way != Ways; ++Way)
    printf("%s;", Names[Way]);
  for (int Round = 0; Round != Rounds; ++Round) {
    double Times[Ways];
    for (int Turn = 0; Turn != Ways; ++Turn)
      Times[(Round + Turn) % Ways] = timeTurn((Round + Turn) % Ways);
    putchar('\n');
    for (int Way = 0; Way != Ways; ++Way)
      printf("%f;", Times[Way]);
  }
  putchar('\n');
  C_Finalize(NULL);
}
