# ./build runs this, in a folder with the links example, boringssl and lua.
#
#   server        libkeys.so
#   plain         gated         the build with the vault
#   plain         plain         two builds to measure it against
#   strong        strong

CC_plain := clang
CC_gated := fenceline-cc --fenceline=slh=strong,retpoline,vault
CC_strong := fenceline-cc --fenceline=slh=strong

# The server has one thread, so BoringSSL needs none of the C library's locks.
FLAGS := -O2 -DNDEBUG -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
  -DOPENSSL_NO_THREADS_CORRUPT_MEMORY_AND_LEAK_SECRETS_IF_THREADED \
  -Iboringssl/src/include -DLUA_USE_POSIX -Ilua/src

include boringssl/sources.mk
CRYPTO := $(addprefix boringssl/,$(crypto_sources) $(linux_x86_64_sources))
KEYS := example/keys.c example/no_imports.c
LUA := $(filter-out %/lua.c %/luac.c,$(wildcard lua/src/*.c))
SERVER := example/server.c $(wildcard boringssl/src/ssl/*.cc) $(LUA)
SERVER := $(filter-out %_test.cc,$(SERVER))

define compile
objects/$1/%.o: % $(if $(filter-out plain,$1),plugin)
	@mkdir -p $$(@D)
	$$(CC_$1) $$(FLAGS) -c $$< -o $$@

objects/$1/libcrypto.a: $(CRYPTO:%=objects/$1/%.o)
	llvm-ar rcs $$@ $$?
endef
$(foreach way,plain gated strong,$(eval $(call compile,$(way))))

# The audit follows each function whose address is taken, so unused ones go.
define link
$1/libkeys.so: $(KEYS:%=objects/$3/%.o) objects/$3/libcrypto.a
	@mkdir -p $1
	$$(CC_$3) -shared $$^ -Wl,--gc-sections,--exclude-libs=ALL,-z,now -o $$@

$1/server: $(SERVER:%=objects/$2/%.o) objects/$2/libcrypto.a $1/libkeys.so
	$$(CC_$2) $$(filter-out %.so,$$^) -L$1 -lkeys -Wl,-rpath,'$$$$ORIGIN' -lstdc++ -lm -o $$@
endef
$(eval $(call link,vault,plain,gated))
$(eval $(call link,plain,plain,plain))
$(eval $(call link,strong,strong,strong))
