// Stands in for the start-up code of Microsoft's C runtime, of which Wine has only the DLL.
int main(void);
void exit(int status);
void start(void);

// Each object that has floats names this.
int _fltused; // NOLINT(bugprone-reserved-identifier)

void start(void) { exit(main()); }
