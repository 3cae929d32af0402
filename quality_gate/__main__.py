from quality_gate.cli import main

main()
