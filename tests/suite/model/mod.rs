mod exhaustion;
