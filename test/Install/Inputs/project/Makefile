CFLAGS = -O2

app: main.o lookup.o
	$(CC) $(CFLAGS) $^ -o $@
