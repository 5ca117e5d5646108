"""The web app: Sing, Survey, Leaderboard and Dataset."""
