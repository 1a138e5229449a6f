// A key that a gate reads or writes through stdio stays out of its buffers.
// RUN: rm -rf %t.dir && mkdir %t.dir && cd %t.dir
// RUN: %vault-cc -O2 %s -o %t && %t | FileCheck %s
// RUN: %audit --require=vault %t
// RUN: %vault-cc -O2 -D_FORTIFY_SOURCE=3 -D_FILE_OFFSET_BITS=64 %s -o %t
// RUN: %t | FileCheck %s
// RUN: %vault-cc -O2 %musl %s -o %t && %t | FileCheck %s
// CHECK: written: clean
// CHECK: read: clean
//
// RUN: %clang -std=gnu23 -O2 -DPLAIN %s -o %t && %t | FileCheck %s --check-prefix=PLAIN
// PLAIN: written: FOUND

#include "Inputs/copies.h"
#include <string.h>

FENCELINE_VAULT static bool writeKey(FILE *File) {
  char Key[KeySize + 1] = {};
  makeKey(Key);
  bool IsWritten = fprintf(File, "%s %d\n", Key, 7) == KeySize + 3 &&
                   fwrite(Key, KeySize, 1, File) == 1 &&
                   fputc('.', File) == '.';
  explicit_bzero(Key, sizeof Key);
  return IsWritten;
}

FENCELINE_VAULT static bool readKey(void) {
  char Path[] = "key", Line[100], Key[KeySize + 1];
  FILE *File = fopen(Path, "r");
  int Number = 0;
  return File && !fseek(File, 0, SEEK_END) && ftell(File) == 2 * KeySize + 15 &&
         !fseek(File, 6, SEEK_SET) && fgets(Line, sizeof Line, File) &&
         sscanf(Line, "%48s %d", Key, &Number) == 2 && isKey(Key, 0) &&
         Number == 7 && fread(Line, 1, sizeof Line, File) == KeySize + 6 &&
         isKey(Line, 0) && feof(File) && !ferror(File) && fgetc(File) == EOF &&
         !fclose(File);
}

FENCELINE_VAULT static bool passOn(FILE *From, FILE *To) {
  char Line[8];
  return fgets(Line, sizeof Line, From) && fputs(Line, To) >= 0;
}

FENCELINE_VAULT static size_t readThree(FILE *From, char *To) {
  return fread(To, 1, 3, From);
}

int main(void) {
  FILE *File = fopen("key", "w");
  REQUIRE(fputs("first\n", File) >= 0 && writeKey(File));
  REQUIRE(fputs("last\n", File) >= 0);
  REPORT_COPIES("written");
  REQUIRE(!fclose(File) && readKey());
  REPORT_COPIES("read");

  // Plain code has read ahead, and pushed back another byte than it took.
  char Rest[4] = {};
  File = tmpfile();
  REQUIRE(fputs("abc", File) >= 0 && !fseek(File, 0, SEEK_SET));
  REQUIRE(fgetc(File) == 'a' && ungetc('Q', File) == 'Q');
  REQUIRE(readThree(File, Rest) == 3 && !strcmp(Rest, "Qbc"));
  REQUIRE(ungetc('R', File) == 'R' && readThree(File, Rest) == 1);

  // Plain code has read ahead, and neither stream has a file.
  char Text[] = "one\ntwo\nthree", Copy[16] = {}, Line[8];
  FILE *From = fmemopen(Text, strlen(Text), "r");
  FILE *To = fmemopen(Copy, sizeof Copy, "w");
  REQUIRE(fgets(Line, sizeof Line, From) && passOn(From, To));
  REQUIRE(passOn(From, To) && !passOn(From, To) && !fclose(To));
  REQUIRE(!strcmp(Copy, "two\nthree"));
}
