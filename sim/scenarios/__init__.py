"""Each runs Lowtide in a simulated world and checks what it did."""
