from vorgang.cli.main import main

main()
