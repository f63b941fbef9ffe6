from trainer_host.cli import main

main()
