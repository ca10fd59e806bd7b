// Starts a C program on Windows with only the Universal C Runtime's DLL, which both toolchains can use.
int main(void);
void exit(int status);
void start(void);

// The usual start-up code has these. With Microsoft's, each object that has floats names the first, and with
// MinGW's, `main` calls the second.
// NOLINTBEGIN(bugprone-reserved-identifier)
int _fltused;
void __main(void);
void __main(void) {}
// NOLINTEND(bugprone-reserved-identifier)

void start(void) { exit(main()); }
