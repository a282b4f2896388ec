from gaitnode.cli import main

main()
