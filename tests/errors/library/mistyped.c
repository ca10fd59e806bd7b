// Right by itself, but not what the header declares.
float mistyped_forward(float x);
float mistyped_forward(float x) { return x; }
