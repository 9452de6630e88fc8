from manyseek.cli import main

main()
